"""Finding every table of a REST catalog, whatever its names and habits."""

import pytest

from cognee_iceberg.catalogs.rest.reader import _on_given_server
from cognee_iceberg.catalogs.walk import MAX_DEPTH
from tests.support import forge
from tests.support.catalogs import counts, everywhere, failures, table
from tests.support.rest_server import Response, error

VIEW = forge.view("SELECT id FROM a.t", [("id", "long")])


def test_tables_in_nested_namespaces_are_found(rest, memory):
    rest.put("a.t", table())
    rest.put("a.b.t", table())
    memory.sync(**rest.properties)
    assert memory.names() == ["a.b.t", "a.t"]


def test_a_server_that_ignores_parent_gives_each_table_once(rest, memory):
    rest.ignores_parent = True
    for number in range(20):
        rest.put(f"a.n{number}.t", table())

    assert counts(memory.sync(workers="1", **rest.properties)) == (20, 0, 0, 0)
    assert len(rest.asked("parent=")) == 1
    assert len(rest.asked("/tables/t$")) == 20


@pytest.mark.parametrize("separator", ["\x1f", "|"])
@pytest.mark.parametrize("name", ["my ns", "a+b", "50%25", "x/y", "q?#&=", "..", "주문"])
def test_odd_names_are_encoded_exactly_once(rest, reader, name, separator):
    rest.separator = separator
    rest.put((name, name, name), table())
    lake = reader(**rest.properties)

    (entry,) = lake.list(everywhere).entries

    assert entry.identifier == (name, name, name)
    assert b"table-uuid" in lake.load(entry, None).content


def test_names_that_only_look_alike_are_distinct_tables(rest, memory):
    names = {"a.`x.y`": ("a", "x.y"), "a.x.y": ("a", "x", "y"), "a.x/y": ("a", "x/y")}
    names |= {"a.Orders": ("a", "Orders"), "a.orders": ("a", "orders")}
    for number, identifier in enumerate(names.values()):
        rest.put(identifier, table(f"c{number}"))

    memory.sync(**rest.properties)

    assert [memory[name].table.columns[0].name for name in names] == [f"c{n}" for n in range(5)]


@pytest.mark.parametrize("who_pages", ["server", "client"])
def test_every_page_of_every_listing_is_read(rest, reader, who_pages):
    rest.page_size = 2 if who_pages == "server" else None
    asks = {"rest-page-size": "2"} if who_pages == "client" else {}
    for name in (f"{top}.{sub}.{leaf}" for top in "abc" for sub in "def" for leaf in "xyz"):
        rest.put(name, table())
        rest.put(f"{name}_view", VIEW)

    assert len(reader(**rest.properties, **asks).list(everywhere).entries) == 54
    assert len(rest.asked("pageToken=2")) == 1 + 3 + 9 + 9


def test_an_empty_page_is_not_the_last(rest, reader):
    rest.put("a.t", table())
    rest.fail("/tables$", Response(200, {"identifiers": [], "next-page-token": "0"}))
    assert len(reader(**rest.properties).list(everywhere).entries) == 1


@pytest.mark.parametrize(
    "second_page",
    [
        Response(200, {"identifiers": [], "next-page-token": "1"}),
        error(404, "NoSuchNamespaceException"),
        Response(200, b'{"identifiers": ['),
    ],
    ids=["repeats", "vanishes", "cut short"],
)
def test_a_listing_that_breaks_off_forgets_nothing(rest, memory, second_page):
    rest.page_size = 1
    rest.put("a.t", table())
    rest.put("a.u", table())
    memory.sync(**rest.properties)
    rest.fail(r"/tables\?pageToken=1", second_page)

    assert failures(memory.sync(**rest.properties)) == [("a", "unreadable")]
    assert memory.names() == ["a.t", "a.u"]


def test_a_listing_that_omits_a_live_table_forgets_nothing(rest, memory):
    rest.put("a.t", table())
    memory.sync(**rest.properties)
    rest.fail("/tables$", Response(200, {"identifiers": None}))

    assert counts(memory.sync(**rest.properties)) == (0, 0, 1, 0)


def test_a_namespace_dropped_in_mid_walk_does_not_stop_the_rest(rest, memory):
    rest.put("a.t", table())
    rest.put("doomed.t", table())
    rest.intercept = lambda request: "doomed" in request.target and rest.drop_namespace("doomed")

    assert memory.sync(**rest.properties).complete
    assert memory.names() == ["a.t"]


def test_a_table_dropped_after_the_listing_is_gone(rest, reader):
    rest.put("a.t", table())
    lake = reader(**rest.properties)
    (entry,) = lake.list(everywhere).entries
    rest.drop("a.t")
    assert lake.load(entry, None) == "gone"


def test_a_catalog_with_one_level_may_refuse_to_list_beneath_it(rest, memory):
    rest.put("a.t", table())
    rest.fail("parent=", 400)
    assert memory.sync(**rest.properties).complete
    assert memory.names() == ["a.t"]


def test_namespaces_outside_the_filters_are_not_asked_about(rest, memory):
    rest.put("a.t", table())
    rest.put("private.t", table())
    rest.fail("private", 403)

    assert memory.sync(include=["a"], **rest.properties).complete
    assert memory.sync(exclude=["private.*"], **rest.properties).complete
    assert not rest.asked("private")


def test_a_branch_past_the_depth_limit_is_refused_alone(rest, memory):
    rest.put(("n",) * MAX_DEPTH + ("t",), table())
    rest.put(("n",) * (MAX_DEPTH + 5) + ("t",), table())

    report = memory.sync(**rest.properties)

    assert report.added == 1
    assert [f"more than {MAX_DEPTH} deep" in failure.error for failure in report.failed] == [True]


def test_a_namespace_that_branches_without_end_is_refused_alone(rest, memory):
    def branch(request):
        if (parent := request.query.get("parent", "")).startswith("endless"):
            for child in "xy":
                rest.namespaces[(*parent.split("\x1f"), child)] = {}

    rest.put("a.b.c.t", table())
    rest.put("endless.x.t", table())
    rest.intercept = branch

    report = memory.sync(**rest.properties, **{"max-namespaces": "20"})

    assert failures(report) == [("endless", "unreadable")]
    assert "max-namespaces" in report.failed[0].error
    assert memory.names() == ["a.b.c.t", "endless.x.t"]
    assert len(rest.asked("/tables$")) <= 2 + 20


def test_a_listing_that_omits_one_of_two_spellings_forgets_neither(rest, memory):
    rest.put("a.Orders", table())
    rest.put("a.orders", table())
    memory.sync(**rest.properties)
    rest.fail("/tables$", Response(200, {"identifiers": [{"namespace": ["a"], "name": "orders"}]}))

    assert counts(memory.sync(**rest.properties)) == (0, 0, 2, 0)


@pytest.mark.parametrize("advertises", [True, False])
def test_an_outage_of_the_view_listing_is_a_failure(rest, memory, advertises):
    rest.advertises = advertises
    rest.put("a.v", VIEW)
    rest.fail("/views", 503)
    assert failures(memory.sync(**rest.properties)) == [("a", "unreachable")]


@pytest.mark.parametrize("advertises", [True, False])
def test_views_are_read_and_forgotten_advertised_or_not(rest, memory, advertises):
    rest.advertises = advertises
    rest.put("a.t", table())
    rest.put("a.v", VIEW)
    memory.sync(**rest.properties)
    assert memory["a.v"].table.view.queries[0].sql == "SELECT id FROM a.t"

    rest.drop("a.v")
    assert counts(memory.sync(**rest.properties)) == (0, 0, 1, 1)


@pytest.mark.parametrize("advertises", [True, False])
def test_a_server_without_views_is_no_failure(rest, memory, advertises):
    rest.views, rest.advertises = False, advertises
    rest.put("a.t", table())
    assert memory.sync(**rest.properties).complete
    assert len(rest.asked("/views")) == (not advertises)


def test_the_servers_prefix_and_path_are_followed(rest, memory):
    rest.prefix, rest.overrides = "catalogs/main", {"uri": f"{rest.uri}/", "header.X-Tenant": "7"}
    rest.put("a.t", table())

    assert memory.sync(warehouse="my lake", **rest.properties).added == 1
    assert rest.requests[0].query == {"warehouse": "my lake"}
    assert rest.requests[-1].headers["x-tenant"] == "7"


@pytest.mark.parametrize(
    ("given", "override", "used"),
    [
        ("http://127.0.0.1:81", "http://localhost:81/catalog", "http://127.0.0.1:81/catalog"),
        ("https://proxy/a/iceberg/main", "http://nessie/iceberg", "https://proxy/a/iceberg"),
        ("https://proxy/lake", "http://inner/catalog", "https://proxy/lake"),
        ("https://proxy/lake", "http://inner", "https://proxy/lake"),
        ("https://lake/catalog", "http://lake/catalog", "https://lake/catalog"),
    ],
)
def test_an_override_changes_at_most_the_path(given, override, used):
    assert _on_given_server(given, override) == used


def test_an_unchanged_table_is_not_sent_again_where_there_are_etags(rest, memory):
    rest.etags = True
    rest.put("a.t", table(seed=1))
    memory.sync(**rest.properties)

    assert counts(memory.sync(**rest.properties)) == (0, 0, 1, 0)
    rest.put("a.t", table(seed=1, commits=1))
    assert counts(memory.sync(**rest.properties)) == (0, 1, 0, 0)
    assert [request.status for request in rest.asked("/tables/t")] == [200, 304, 200]


def test_a_change_is_seen_even_if_the_location_stands_still(rest, memory):
    rest.put("a.t", table(seed=1), location="memory://t/metadata.json")
    memory.sync(**rest.properties)
    rest.put("a.t", table(seed=1, commits=1), location="memory://t/metadata.json")
    assert counts(memory.sync(**rest.properties)) == (0, 1, 0, 0)


def test_nessies_one_snapshot_per_load_adds_up_to_a_history(rest, memory):
    metadata = table(commits=1)

    def serve(commit):
        latest = {key: metadata[key][-1:] for key in ("snapshots", "snapshot-log")}
        rest.put("a.t", metadata | latest | {"properties": {"nessie.commit.id": commit}})
        return counts(memory.sync(**rest.properties))

    serve("a1")
    assert serve("b2") == (0, 0, 1, 0), "a commit to another table moved the branch"
    forge.append(metadata)
    assert serve("c3") == (0, 1, 0, 0)
    assert len(memory["a.t"].activity.commits) == 2
