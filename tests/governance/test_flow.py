"""Personal data along lineage."""

import asyncio
import random
from datetime import timedelta

import msgspec
import pytest

from cognee_iceberg import Lakehouse, forget, import_sql
from cognee_iceberg.home import find_store
from cognee_iceberg.lineage.components import strong_components
from cognee_iceberg.model import Edge, Endpoint, PersonalData
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.provenance import PERSON
from cognee_iceberg.pipeline import linking
from cognee_iceberg.render.description import sections
from cognee_iceberg.store import Store, sources, writer
from cognee_iceberg.store.personal_data import follow_personal_data
from tests.support.columns import strings
from tests.support.forge import Forge, evolve, table, view
from tests.support.jobs import script
from tests.support.stories import names, remember

JOBS = "sql:etl"
ADDRESS = [("street", "string"), ("kind", "string")]
PHONES = {"type": "list", "element-id": 90, "element": "string", "element-required": False}


@pytest.fixture
def lake(forge):
    columns = [*strings("email ssn gender plan"), ("address", ADDRESS), ("phones", PHONES)]
    forge.put("crm.users", table(columns))
    return forge


def flags(name, lakehouse=None):
    shown = (lakehouse or Lakehouse()).show(name)
    return {column.name: column.personal_data for column in shown.columns if column.personal_data}


def reasons(name):
    return {column: f"{flag.category}, {flag.reason}" for column, flag in flags(name).items()}


def at(text):
    catalog, _, name = text.rpartition(":")
    table, _, column = name.rpartition(".")
    return Endpoint({"": "lake", "out": OUTSIDE}.get(catalog, catalog), table, column)


def run_jobs(*links):
    """Each link is `TARGET DERIVATION SOURCE`."""
    edges = [
        Edge(at(start), "derived_from", at(end), JOBS, job="load", derivation=how)
        for start, how, end in map(str.split, links)
    ]
    with Store.open(find_store()) as store:
        sources.put_edges(store, JOBS, {edge.start.whole for edge in edges}, edges)
        follow_personal_data(store, everywhere=True)


def say(about, fact):
    with Store.open(find_store()) as store:
        sources.put_facts(store, fact.source, [about.whole], [(about, fact)])
        follow_personal_data(store, everywhere=True)


def test_a_view_that_renames_a_column_is_flagged_with_its_origin(lake, either_store):
    lake.put("mart.a", view("SELECT ssn AS ref_no, plan FROM crm.users", strings("ref_no plan")))
    lake.put("mart.b", view("SELECT concat(ref_no, plan) AS k FROM mart.a", strings("k")))
    remember(lake)

    assert reasons("mart.a") == {"ref_no": "government_id, copied from crm.users.ssn"}
    assert reasons("mart.b") == {"k": "government_id, computed from crm.users.ssn"}
    assert flags("mart.b")["k"].origin == at("crm.users.ssn")
    assert names(personal_data=True) == ["crm.users", "mart.a", "mart.b"]
    [found] = Lakehouse().audit("mart.a", kind="personal_data")
    assert found.findings[0].evidence == "government_id: ref_no"
    lines = [line for section in sections(Lakehouse().show("mart.a")) for line in section.lines()]
    assert any("copied from crm.users.ssn" in line for line in lines)


def test_lineage_outranks_a_name_and_still_does_downstream(lake):
    selected = {
        ("email", "string"): "sha2(email, 256)",
        ("ssn", "long"): "count(ssn)",
        ("phone", "string"): "ssn",
        ("ip_address", "string"): "md5(plan)",
        ("gender", "string"): "CASE gender WHEN 'f' THEN 'female' END",
        ("last_name", "string"): "coalesce(md5(email), plan)",
        ("n", "long"): "length(email)",
    }
    items = ", ".join(f"{sql} AS {name}" for (name, _), sql in selected.items())
    lake.put("mart.a", view(f"SELECT {items} FROM crm.users", list(selected)))
    lake.put("mart.b", view("SELECT * FROM mart.a", list(selected)))
    remember(lake)

    for name in ("mart.a", "mart.b"):
        assert {column: (f.category, f.pseudonymised) for column, f in flags(name).items()} == {
            "email": ("email", True),
            "phone": ("government_id", False),
            "ip_address": ("device", True),
            "gender": ("demographic", False),
            "last_name": ("name", False),
        }
        assert flags(name)["email"].reason == "pseudonymised from crm.users.email"


def test_a_name_stands_where_a_job_is_not_fully_traced(lake):
    lake.put("mart.t", table(strings("email ssn")))
    remember(lake)
    run_jobs("mart.t.email hash crm.users.email", "mart.t.ssn aggregate crm.users.ssn")
    assert [(name, f.pseudonymised) for name, f in flags("mart.t").items()] == [("email", True)]

    say(at("mart.t."), JobTrace("it has no column lineage", source="openlineage:spark"))
    assert [f.pseudonymised for f in flags("mart.t").values()] == [False, False]


@pytest.mark.parametrize("by", ["pii.email", "pii", "dbt:shop", PERSON])
def test_what_is_declared_not_personal_stops_the_flow(lake, by):
    properties = {by: "false"} if by.startswith("pii") else {}
    lake.put("mart.a", view("SELECT email FROM crm.users", strings("email"), properties=properties))
    lake.put("mart.b", view("SELECT email, email AS x FROM mart.a", strings("email x")))
    remember(lake)
    if not properties:
        assert len(flags("mart.b")) == 2
        say(at("mart.a.email"), PersonalData("none", 1, "said so", source=by))

    assert names(personal_data=True) == ["crm.users"]


def test_a_declaration_gives_the_category_and_lineage_the_rest(lake):
    sql = "SELECT md5(email) AS a, ssn AS b FROM crm.users"
    declared = {"pii.a": "true", "pii.b": "health"}
    lake.put("mart.a", view(sql, strings("a b"), properties=declared))
    lake.put("mart.b", view("SELECT * FROM mart.a", strings("a b")))
    remember(lake)

    a, b = flags("mart.a").values()
    assert (a.declared, a.category, a.pseudonymised) == (True, "email", True)
    assert (b.declared, b.category, b.origin) == (True, "health", at("crm.users.ssn"))
    assert reasons("mart.b") == {
        "a": "email, pseudonymised from crm.users.email",
        "b": "health, copied from mart.a.b",
    }


def test_fields_of_structs_are_followed_one_by_one(lake):
    selected = [
        ("address", "s", ADDRESS),
        ("to_json(address)", "j", "string"),
        ("address.kind", "k", "string"),
        ("named_struct('street', plan, 'kind', ssn)", "m", ADDRESS),
        ("phones[0]", "p", "string"),
        ("phones", "all_of", PHONES),
    ]
    items = ", ".join(f"{sql} AS {name}" for sql, name, _ in selected)
    lake.put("mart.a", view(f"SELECT {items} FROM crm.users", [each[1:] for each in selected]))
    lake.put("mart.t", table([("s", ADDRESS)]))
    remember(lake)
    run_jobs("mart.t.s copy crm.users.address")

    assert {name: f.origin.column for name, f in flags("mart.a").items() if f.origin} == {
        "s.street": "address.street",
        "j": "address.street",
        "m.kind": "ssn",
        "p": "phones",
        "all_of": "phones",
    }
    assert reasons("mart.t") == {"s.street": "address, copied from crm.users.address.street"}


def test_it_crosses_loops_and_outside_datasets(lake):
    lake.put_all((f"mart.{name}", table(strings("x y email"))) for name in "abc")
    remember(lake)
    run_jobs(
        *("out:topic.v copy crm.users.ssn", "mart.a.x copy out:topic.v", "mart.a.x copy mart.a.x"),
        *("mart.b.x copy mart.a.x", "mart.a.y hash mart.b.x", "mart.b.y copy mart.a.y"),
        *("mart.a.y copy mart.b.y", "mart.c.x copy out:pg.public.people.phone"),
        *("mart.a.email copy mart.b.email", "mart.b.email copy mart.a.email"),
        "mart.c.email hash mart.b.email",
    )

    assert reasons("mart.b") == {
        "x": "government_id, copied from crm.users.ssn",
        "y": "government_id, pseudonymised from crm.users.ssn",
        "email": "email, copied from mart.a.email",
    }
    assert reasons("mart.c") == {
        "x": "phone, copied from pg.public.people.phone",
        "email": "email, pseudonymised from mart.a.email",
    }


def test_an_origin_in_another_catalog_is_followed_hidden_and_forgotten(lake, tmp_path, home):
    other = Forge(tmp_path / "other", "other")
    other.put("mart.t", table(strings("x")))
    remember(lake), remember(other)
    run_jobs("other:mart.t.x copy crm.users.ssn")
    assert flags("mart.t")["x"].reason == "copied from lake:crm.users.ssn"

    confined = Lakehouse(catalogs=["other"])
    assert flags("mart.t", confined)["x"].category == "government_id"
    assert b"users" not in msgspec.json.encode(confined.show("mart.t"))

    lake.rename("crm.users", "crm.people")
    remember(lake)
    assert flags("mart.t")["x"].reason == "copied from lake:crm.people.ssn"

    asyncio.run(forget("lake"))
    assert flags("mart.t") == {}


@pytest.mark.parametrize("view_first", [True, False])
def test_a_view_is_followed_into_the_catalog_that_it_names(lake, tmp_path, view_first):
    other = Forge(tmp_path / "other", "other")
    other.put("crm.users", table(strings("plan")))
    other.put("mart.v", view("SELECT ssn AS x, plan AS y FROM lake.crm.users", strings("x y")))
    for catalog in (other, lake) if view_first else (lake, other):
        remember(catalog)
    Lakehouse().annotate("lake:crm.users", column="plan", personal_data="health")
    assert reasons("mart.v") == {
        "x": "government_id, copied from lake:crm.users.ssn",
        "y": "health, copied from lake:crm.users.plan",
    }
    assert [row.name for row in Lakehouse().impact("lake:crm.users", column="ssn")] == ["mart.v"]
    assert flags("mart.v", Lakehouse(catalogs=["other"]))["x"].origin is None

    lake.put("crm.users", table(strings("plan")))
    remember(lake)
    assert list(flags("mart.v")) == ["y"]
    asyncio.run(forget("lake"))
    assert flags("mart.v") == {}


@pytest.mark.parametrize("read", ["(SELECT ssn AS n FROM crm.users) u", "mart.v"])
@pytest.mark.parametrize("gone", ["table", "column"])
def test_a_copy_keeps_its_flag_when_its_origin_is_dropped(lake, tmp_path, read, gone):
    lake.put("mart.v", view("SELECT ssn AS n FROM crm.users", strings("n")))
    lake.put("mart.t", table(strings("x h")))
    lake.put("mart.w", view("SELECT x AS y, h FROM mart.t", strings("y h")))
    remember(lake)
    import_sql(script(tmp_path, f"INSERT INTO mart.t SELECT n, md5(n) FROM {read}"))
    before, users = reasons("mart.w"), lake.get("crm.users")

    lake.drop("crm.users") if gone == "table" else lake.put("crm.users", table(strings("plan")))
    remember(lake)
    with Store.open(find_store()) as store:
        follow_personal_data(store, everywhere=True)
    assert reasons("mart.t")["x"] == "government_id, derived from a column that is no longer there"
    assert reasons("mart.w") == {
        "y": "government_id, copied from mart.t.x",
        "h": "government_id, pseudonymised from mart.t.h",
    }
    assert b"users" not in msgspec.json.encode(Lakehouse().report().personal_data)

    lake.put("crm.users", users)
    remember(lake)
    assert reasons("mart.w") == before


def test_a_copy_keeps_its_flag_when_the_record_of_its_origin_expires(lake, tmp_path, monkeypatch):
    lake.put("crm.cases", table(strings("remark"), properties={"pii.remark": "health"}))
    lake.put("mart.t", table(strings("x")))
    remember(lake)
    import_sql(script(tmp_path, "INSERT INTO mart.t SELECT remark FROM crm.cases"))
    monkeypatch.setattr(writer, "DROPPED_RECORDS_KEPT", -timedelta(days=1))
    lake.drop("crm.cases")
    remember(lake)

    import_sql(script(tmp_path, "INSERT INTO mart.t SELECT trim(remark) FROM crm.cases"))
    assert reasons("mart.t") == {"x": "health, derived from a column that is no longer there"}


def test_a_sync_without_structural_change_does_not_follow_it_again(lake, monkeypatch):
    lake.put("mart.a", view("SELECT ssn AS x FROM crm.users", strings("x")))
    remember(lake)
    monkeypatch.setattr(linking, "follow_personal_data", pytest.fail)
    assert remember(lake).unchanged == 2


@pytest.mark.parametrize("seed", range(4))
def test_after_any_changes_the_flags_are_those_of_a_fresh_sync(forge, tmp_path, seed):
    chance, words = random.Random(seed), ["email", "ssn", "a", "b"]
    there = {f"n.t{number}": None for number in range(5)}

    def declared():
        return {f"pii.{chance.choice(words)}": chance.choice(["false", "health"])}

    def put(name):
        options = {"properties": declared()} if chance.random() < 0.3 else {}
        if name < "n.t2":
            return forge.put(name, table(strings(" ".join(chance.sample(words, 3))), **options))
        forms = ["{}", "{}", "md5({})", "count({})", "lower({})"]
        items = (f"{chance.choice(forms).format(chance.choice(words))} AS {w}" for w in words)
        sql = f"SELECT {', '.join(items)} FROM {chance.choice(list(there))}"
        return forge.put(name, view(sql, strings(" ".join(words)), **options))

    def everything(lakehouse):
        return {row.name: flags(row.name, lakehouse) for row in lakehouse.tables()}

    for name in there:
        put(name)
    seen = set()
    for step in range(8):
        name, action = chance.choice(list(there)), chance.random()
        if action < 0.15:
            forge.drop(name)
        elif action < 0.4 and name < "n.t2" and name in names():
            metadata = forge.get(name)
            first, *rest = metadata["schemas"][-1]["fields"]
            forge.put(name, evolve(metadata, [*rest, first | {"name": f"phone_{step}"}]))
        else:
            put(name)
        remember(forge, allow_mass_removal=True)
        remember(forge, home=tmp_path / f"fresh{step}")
        found = everything(Lakehouse())
        assert found == everything(Lakehouse(tmp_path / f"fresh{step}"))
        seen.update(flag.source for table in found.values() for flag in table.values())
    assert "lineage" in seen


@pytest.mark.parametrize("seed", range(20))
def test_loops_are_grouped_and_come_before_what_they_lead_to(seed):
    chance = random.Random(seed)
    graph = {node: chance.sample(range(12), chance.randrange(3)) for node in range(12)}
    reach = {node: {node} for node in graph}
    for _ in graph:
        reach = {node: reach[node].union(*map(reach.get, graph[node])) for node in graph}

    place = {n: at for at, loop in enumerate(strong_components(graph, graph.get)) for n in loop}
    for a in graph:
        for b in reach[a]:
            assert place[a] == place[b] if a in reach[b] else place[a] < place[b]
