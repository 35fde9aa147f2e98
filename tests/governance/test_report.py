"""`report` and `audit --fail-on`."""

import asyncio
import csv
import json
import random
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.schema import Schema
from pyiceberg.types import NestedField, StringType

from cognee_iceberg import Lakehouse, forget_source, import_dbt, import_sql
from cognee_iceberg.cli.main import main
from cognee_iceberg.lakehouse import report as reporting
from cognee_iceberg.render.report_files import FORMATS, to_csv, to_html
from tests.support.columns import strings
from tests.support.dbt_project import Project
from tests.support.forge import Forge, table, view
from tests.support.jobs import script
from tests.support.stories import remember

CHAIN = ["crm.users", "stage.contacts", "gold.audience", "mart.reach", "mart.weekly"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def written(folder, suffix):
    result = run("report", "--out", folder / f"report{suffix}")
    assert (result.exit_code, result.stdout) == (0, "")
    return (folder / f"report{suffix}").read_bytes().decode()


def csv_rows(text):
    assert text.startswith("\ufeffsection,")
    return list(csv.DictReader(text[1:].splitlines()))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.rows = set(), set(), [""]
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        self.rows += [""] * (tag == "tr")

    def handle_data(self, text):
        self.rows[-1] += text


@pytest.fixture
def pipeline(forge, tmp_path):
    """An e-mail column goes through a Spark script, a dbt model and two views to a dashboard."""
    catalog = SqlCatalog("lake", uri=forge.uri, warehouse=f"file://{tmp_path}")
    for name, columns, properties in (
        ("crm.users", "email plan", {"owner": "root", "data_owner": "crm-team"}),
        ("stage.contacts", "c1 plan", {"owner": "root"}),
        ("gold.audience", "target digest n", {}),
    ):
        namespace = name.partition(".")[0]
        catalog.create_namespace(namespace, {"owner": "growth"} if namespace == "gold" else {})
        fields = (NestedField(n, c, StringType()) for n, c in enumerate(columns.split(), 1))
        catalog.create_table(name, Schema(*fields), properties=properties)
    catalog.close()
    forge.put("mart.reach", view("SELECT target AS who FROM gold.audience", strings("who")))
    jdoe = {"trino.run-as-owner": "jdoe"}
    forge.put("mart.weekly", view("SELECT who AS w FROM mart.reach", strings("w"), properties=jdoe))
    remember(forge)
    import_sql(
        script(tmp_path, "INSERT INTO stage.contacts SELECT lower(email), plan FROM crm.users")
    )
    project = Project()
    sql = "select c1 as target, md5(c1) as digest, count(c1) as n from stage.contacts group by 1"
    project.model("gold.audience", sql, [project.source("stage.contacts")])
    project.other("exposure", "campaigns", [project.source("mart.weekly")], type="dashboard")
    import_dbt(project.write(tmp_path / "target"))


def test_an_email_is_followed_to_a_dashboard_in_every_format(pipeline, tmp_path):
    document = json.loads(written(tmp_path, ".json"))
    rows = {f"{row['table']}.{row['column']}": row for row in document["personal_data"]}
    assert {name: (row["owner"], row["pseudonymised"]) for name, row in rows.items()} == {
        "crm.users.email": ("crm-team", False),
        "stage.contacts.c1": (None, False),
        "gold.audience.target": ("growth", False),
        "gold.audience.digest": ("growth", True),
        "mart.reach.who": (None, False),
        "mart.weekly.w": ("jdoe", False),
    }
    assert {(row["category"], row["origin"], row["basis"]) for row in rows.values()} == {
        ("email", "crm.users.email", "inferred")
    }
    dashboard, *others = rows["crm.users.email"]["downstream"]
    assert (dashboard["name"], dashboard["kind"]) == ("campaigns", "dashboard")
    assert [each["name"] for each in others] == sorted(CHAIN[1:])
    assert rows["gold.audience.digest"]["downstream"] == document["untraced"] == []

    first, *rest = csv_rows(written(tmp_path, ".csv"))
    assert (first["table"], first["column"], first["owner"]) == ("crm.users", "email", "crm-team")
    assert all(name in first["downstream"] for name in (*CHAIN[1:], "campaigns"))
    assert [row["section"] for row in rest].count("personal_data") == 5
    assert ("stage.contacts", "no_owner") in {(row["table"], row["kind"]) for row in rest}

    html = Page(written(tmp_path, ".html"))
    [row] = [row for row in html.rows if "This column" in row]
    assert all(name in row for name in (*CHAIN[1:], "campaigns dashboard"))
    assert "campaigns (possibly, dashboard)" in run("report").stdout


def test_flags_leave_with_the_import_that_brought_them(pipeline):
    asyncio.run(forget_source("dbt:shop"))
    assert [row.table for row in Lakehouse().report().personal_data] == CHAIN[:2]


def test_filters_choose_the_rows_and_not_what_is_downstream(pipeline):
    report = Lakehouse().report(namespace="crm")
    assert [(row.table, row.downstream_total) for row in report.personal_data] == [("crm.users", 5)]
    assert {found.table for found in report.findings} == {"crm.users"}


def test_hostile_names_and_comments_stay_text(forge, tmp_path):
    texts = [
        '=HYPERLINK("x",A1)',
        "@SUM(1)",
        "\t+1",
        "a;-2+3",
        "</td><script>alert(1)</script><img src=x onerror=y>",
        '{{ 7*7 }}",\r\n=x\u202e\x1b[2J',
        "00123",
        "3-4",
        "이메일",
    ]
    columns = [(text, "string", text) for text in texts]
    properties = {"owner": texts[0], "pii": "true"}
    forge.put((texts[1], texts[4]), table(columns[:-1], properties=properties))
    forge.put("crm.users", table(columns[-1:]))
    remember(forge)

    found = json.loads(written(tmp_path, ".json"))["personal_data"]
    assert [row["column"] for row in found] == texts

    rows = csv_rows(written(tmp_path, ".csv"))
    cells = [part for row in rows for cell in row.values() for part in cell.split(";")]
    assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in cells)
    assert [row["column"] for row in rows[6:9]] == ["'00123", "'3-4", "이메일"]

    text = written(tmp_path, ".html")
    html = Page(text)
    assert html.tags.isdisjoint({"script", "img", "link"})
    assert html.attributes.isdisjoint({"src", "onerror"})
    assert sum(texts[4] in row for row in html.rows) > 1
    assert "{{ 7*7 }}" in text
    assert not {"\u202e", "\x1b"} & {*text, *run("report").stdout}


def test_it_says_what_could_not_be_traced(forge, tmp_path):
    forge.put_all((name, table(strings("email"))) for name in ("a.t", "a.lost", "a.copy"))
    forge.put("a.odd", view("SELECT ))) FROM a.t", strings("x")))
    forge.put("a.far", view("SELECT x FROM pg.public.people", strings("x"), namespace=["a"]))
    remember(forge)
    forge.put("a.lost", forge.get("a.lost"))
    forge.path("a.lost").write_text("{")
    remember(forge)

    def gaps():
        return {(gap.table, gap.kind) for gap in Lakehouse().report().untraced}

    of_tables = {("a.odd", "unparsed_sql"), ("a.far", "outside_input"), ("a.lost", "unverified")}
    assert gaps() == {("", "no_import"), *of_tables}

    import_sql(script(tmp_path, "INSERT INTO ((( oops"))
    project = Project()
    project.model("a.copy", "", [project.source("a.t")], language="python")
    import_dbt(project.write(tmp_path / "target"))
    assert gaps() == {("", "unparsed_sql"), ("a.copy", "table_level_lineage"), *of_tables}


def test_a_hidden_catalog_is_not_named(forge, tmp_path):
    vault = Forge(tmp_path / "vault", "vault")
    vault.put_all([("hr.staff", table(strings("ssn"))), ("hr.archive", table(strings("y")))])
    forge.put("mart.t", table(strings("x")))
    remember(forge), remember(vault)
    sql = "INSERT INTO mart.t SELECT ssn FROM hr.staff; INSERT INTO hr.archive SELECT x FROM mart.t"
    import_sql(script(tmp_path, sql))
    [row] = Lakehouse().report(catalog="lake").personal_data
    assert (row.origin, row.recipients(5)) == ("vault:hr.staff.ssn", "vault:hr.archive (table)")

    report = Lakehouse(catalogs=["lake"]).report()
    assert [(row.column, row.origin) for row in report.personal_data] == [("x", None)]
    for to_text in FORMATS.values():
        assert not any(word in to_text(report) for word in ("vault", "staff", "archive"))


def test_lists_are_cut_where_many_columns_share_a_hub(forge, tmp_path, monkeypatch):
    forge.put_all((f"raw.t{n}", table(strings("email"))) for n in range(15))
    union = " UNION ALL ".join(f"SELECT email FROM raw.t{n}" for n in range(15))
    forge.put("core.hub", view(union, strings("email")))
    reader = "SELECT count(email) AS n FROM core.hub"
    forge.put_all((f"mart.v{n}", view(reader, [("n", "long")])) for n in range(20))
    remember(forge)
    project = Project()
    project.other("exposure", "zeta", [project.source("mart.v9")], type="dashboard")
    import_dbt(project.write(tmp_path / "target"))

    whole = Lakehouse().report()
    assert (len(whole.personal_data[-1].downstream), whole.flows) == (22, [])

    monkeypatch.setattr(reporting, "_RECIPIENTS_IN_ALL", 100)
    report = Lakehouse().report()
    last = report.personal_data[-1]
    assert (last.downstream_total, len(last.downstream), last.downstream[0].name) == (
        22,
        10,
        "zeta",
    )
    assert len(report.flows) == 15 + 20 + 1
    assert "and 12 more" in to_html(report)
    assert [row["section"] for row in csv_rows(to_csv(report))].count("flow") == 36


@pytest.mark.parametrize("seed", range(3))
def test_downstream_is_what_impact_lists(forge, tmp_path, seed):
    chance, tables = random.Random(seed), [f"n.t{number}" for number in range(8)]
    forge.put_all((name, table(strings("email b c"))) for name in tables)
    remember(forge)
    values = ["email", "b", "md5(c)", "1", "1"]
    tails = ["", "", "WHERE b = 1", "WHERE ((("]
    sql = ";".join(
        f"INSERT INTO {chance.choice(tables)} SELECT {', '.join(chance.sample(values, 3))}"
        f" FROM {chance.choice(tables)} {chance.choice(tails[: 3 + (number == 8)])}"
        for number in range(9)
    )
    import_sql(script(tmp_path, sql))
    lake = Lakehouse()
    rows = lake.report().personal_data
    assert any(row.downstream for row in rows)
    for row in rows:
        affected = lake.impact(row.table, column=row.column)
        assert {(r.name, r.possible) for r in row.downstream} == {
            (each.name, each.possible) for each in affected
        }


def test_a_bad_file_name_is_explained(forge, tmp_path):
    assert "no catalog has been synced" in run("report", "--out", tmp_path / "r.csv").stderr
    remember(forge)
    assert run("report", "--out", tmp_path / "r.xlsx").exit_code == 2
    result = run("report", "--out", tmp_path / "absent" / "r.csv")
    assert (result.exit_code, "No such file" in result.stderr) == (1, True)
    assert "No column is flagged" in written(tmp_path, ".HTML")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("", 0),
        ("--fail-on broken_view", 0),
        ("--fail-on broken_view --fail-on personal-data --limit 1 --json", 4),
        ("--fail-on broken_view,personal_data --kind no_owner", 4),
        ("--fail-on personal_data --namespace a", 0),
        ("z.users --fail-on personal_data", 4),
        ("--fail-on personal", 2),
    ],
)
def test_audit_fails_on_the_kinds_that_it_is_told(forge, arguments, code):
    assert run("audit", "--fail-on", "no_owner").exit_code == 1
    forge.put_all([("a.t", table(strings("id"))), ("z.users", table(strings("email")))])
    remember(forge)
    assert run("audit", *arguments.split()).exit_code == code
