"""The pages, over HTTP."""

import json
import re
from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cognee_iceberg import Lakehouse
from cognee_iceberg.pipeline.import_dbt import import_dbt
from cognee_iceberg.pipeline.import_openlineage import import_events
from cognee_iceberg.web.layout import lay_out
from cognee_iceberg.web.urls import web_link
from tests.support.events import event
from tests.support.forge import Forge, append, evolve, fields, table, view
from tests.support.stories import remember
from tests.support.web import boxes, links

ID = [("id", "long")]
LISTINGS = "/", "/search?q=orders", "/browse", "/incidents", "/changes", "/notes", "/governance"


def jobs(forge, *pairs):
    """A table for each name, and a job from the first of each pair to the second."""
    forge.put_all((name, table(ID)) for name in {name for pair in pairs for name in pair})
    remember(forge)
    import_events(
        event(n, [f"lake.{a}"], [f"lake.{b}"], job=f"{a} to {b}") for n, (a, b) in enumerate(pairs)
    )


def test_an_empty_home_says_what_to_run(site):
    for path in LISTINGS:
        page = site.get(path)
        assert page.status_code == 200 and re.search("cognee-iceberg (sync|annotate)", page.text)


@pytest.mark.usefixtures("either_store")
def test_every_link_leads_to_a_page_whatever_the_spelling(tmp_path, forge, site):
    other = Forge(tmp_path / "other", "other")
    names = [("shop", "orders"), ("a b", "c/../d.e"), ("日本", "é?&#+%2F"), ("x", "y", "z:w ")]
    forge.put_all((name, table([("id", "long"), ("a.b &c", "long")], commits=2)) for name in names)
    forge.put("shop.gone", table(ID))
    forge.put("shop.stale", view("SELECT id FROM shop.gone", ID))
    other.put("shop.orders", table([("email", "string")]))
    remember(forge)
    forge.drop("shop.gone")
    remember(forge)
    remember(other)
    import_events([event(1, ["lake.shop.orders", "crm.outside.t"], ["other.shop.orders"])])
    seen, pending, titles = set(), list(LISTINGS), set()
    while pending:
        if (path := pending.pop().partition("#")[0]) and path not in seen:
            seen.add(path)
            page = site.get(path)
            assert page.status_code == 200, (path, page.text[-600:])
            pending += links(page)
            titles.update(re.findall("<h1><bdi>(.*?)</bdi>", page.text))
    assert {"a b.`c/../d.e`", "日本.é?&amp;#+%2F", "x.y.z:w "} <= titles


def test_an_unknown_name_gets_suggestions_as_links(tmp_path, forge, site):
    for each in (forge, Forge(tmp_path / "other", "other")):
        each.put("shop.orders", table(ID))
        remember(each)
    for name in ("shop.ordrs", "shop.orders"):
        page = site.get("/lineage", params={"name": name})
        assert page.status_code == 404
        assert links(page, "name") == [f"/lineage?name={c}:shop.orders" for c in ("lake", "other")]
    forge.rename("shop.orders", "shop.sales")
    remember(forge)
    assert links(site.get("/table?name=lake:shop.orders"), "name") == [
        "/table?name=lake:shop.sales"
    ]


def test_bad_arguments_name_their_cause(forge, site):
    forge.put("shop.orders", table(ID))
    remember(forge)
    for path, status, cause in [
        ("/nowhere", 404, "no page at this address"),
        ("/report.pdf", 404, "no page at this address"),
        ("/table", 400, "needs ?name="),
        ("/table?name=a..b", 400, "is not a name"),
        ("/table?name=%00%ff", 404, "There is no table"),
        ("/table?name=shop.orders&columns=0", 400, "whole number"),
        ("/lineage?name=shop.orders&column=idd", 404, "Did you mean id"),
        ("/lineage?name=shop.orders&depth=99", 400, "from 1 to 12"),
        ("/changes?since=lately", 400, "a duration (7d)"),
        ("/browse?tables=²", 400, "whole number"),
        ("/browse?tables=9&self=1&path=x", 200, "past the end"),
    ]:
        page = site.get(path)
        assert (page.status_code, cause in page.text) == (status, True), path


def test_a_wide_table_comes_in_pages_that_add_up(forge, site):
    columns = [(f"sensor_{n}", "double", "long " * (n == 0) * 20_000) for n in range(130)]
    forge.put("plant.readings", table(columns))
    remember(forge)
    seen, onward = [], ["/table?name=plant.readings"]
    while onward:
        page = site.get(onward[0])
        assert len(page.content) < 40_000
        seen += re.findall(r"<bdi>(sensor_\d+)", page.text)
        onward = [link for link in links(page, "next") if link.endswith("#columns")]
    assert seen == [name for name, *_ in columns]


def test_one_timeline_and_a_plot_that_marks_the_anomaly(forge, site):
    metadata = table([*ID, ("fax", "string")])
    for day in range(30):
        metadata["last-updated-ms"] += 23 * 3_600_000
        append(metadata, 40 if day == 28 else 2_000 + day)
    forge.put("shop.orders", metadata)
    forge.put("shop.orders", evolve(forge.get("shop.orders"), fields(ID)))
    remember(forge)
    timeline = Lakehouse().timeline("shop.orders", limit=5)
    assert [(entry.kind, entry.flags) for entry in timeline] == [
        ("finding", ("overdue",)),
        ("migration", ("breaking",)),
        ("commit", ()),
        ("finding", ("volume_anomaly",)),
        ("commit", ()),
    ]
    assert timeline.total == 34
    bars = re.findall(r"<g([^>]*)><title>", site.get("/table?name=shop.orders").text)
    assert bars == [' class="flagged"' * (day == 28) for day in range(30)]


def test_namespaces_list_their_direct_children_and_count_all_below(forge):
    for name in [("a", "t"), ("a", "b", "t"), ("a", "b", "c", "t.u"), ("z", "t")]:
        forge.put(name, table(ID))
    remember(forge)
    lake = Lakehouse()
    assert [(n.name, n.tables) for n in lake.namespaces()] == [("a", 3), ("z", 1)]
    assert [(n.name, n.tables) for n in lake.namespaces("a")] == [("a.b", 2)]


def test_a_hub_is_cut_says_so_and_expands_up_to_a_bound(forge, site):
    jobs(forge, *(("shop.hub", f"marts.t{n:02}x") for n in range(50)))
    page, drawn = site.get("/lineage?name=shop.hub"), []
    assert "Not all is drawn" in page.text and ">+42<" in page.text
    while "no room" not in page.text:
        drawn.append(len(boxes(page)))
        page = site.get(*links(page, "more"))
    assert [*drawn, len(boxes(page))] == [9, 17, 25, 33, 37]
    assert links(page, "more") == ["/lineage?name=lake:shop.hub#downstream"]


def test_a_loop_is_drawn_once(forge, site):
    jobs(forge, ("l.a", "l.b"), ("l.b", "l.c"), ("l.c", "l.a"), ("l.b", "l.b"))
    page = site.get("/lineage?name=l.a")
    assert sorted(boxes(page)) == ["lake:l.a", "lake:l.b", "lake:l.c"]
    arrows = sorted(re.findall(r"<title>l\.(.) → l\.(.)", page.text))
    assert arrows == [("a", "b"), ("b", "c"), ("c", "a")]
    assert page.text.count("reads itself") == 1 and "Not all is drawn" not in page.text


def test_a_column_narrows_the_drawing(forge, site):
    forge.put("shop.orders", table([*ID, ("amount", "long")]))
    forge.put("marts.ids", view("SELECT id FROM shop.orders", ID))
    forge.put("marts.sums", view("SELECT sum(amount) AS id FROM shop.orders", ID))
    remember(forge)
    page = site.get("/lineage?name=shop.orders&column=amount")
    assert boxes(page) == ["lake:shop.orders", "lake:marts.sums"]


def test_a_distant_cause_is_drawn_with_the_ends_of_its_path(forge, site):
    chain = [f"chain.t{n}x" for n in range(10)]
    jobs(forge, *pairwise(chain))
    failure = event(10**6, [], [f"lake.{chain[0]}"], kind="FAIL", job="ingest")
    import_events([failure])
    page = site.get("/diagnosis", params={"name": chain[-1], "since": "2026-01-01"})
    assert boxes(page) == [f"lake:{name}" for name in (*chain[:3], *chain[-3:])]
    assert "through 4 more" in page.text and "Cause 1: failed run" in page.text


def test_a_dashboards_url_is_a_link_only_on_the_web(tmp_path, site):
    def exposure(name, url):
        about = {"name": name, "resource_type": "exposure", "type": "dashboard", "url": url}
        return f"exposure.shop.{name}", about | {"depends_on": {"nodes": [source]}}

    source, urls = "source.shop.raw.t", {"safe": "https://bi.example/1", "bad": "javascript:x()"}
    manifest = {
        "metadata": {
            "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
            "project_name": "shop",
        },
        "nodes": {},
        "sources": {source: {"name": "t", "schema": "raw", "resource_type": "source"}},
        "exposures": dict(exposure(*each) for each in urls.items()),
    }
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    import_dbt(tmp_path / "manifest.json")
    for name, url in urls.items():
        page = site.get("/lineage", params={"name": name})
        assert url in page.text and (url in links(page)) == (name == "safe")
    odd = " https://a.example", "java\tscript:x()", "data:text/html,x", "//a.example", "http://["
    assert not any(map(web_link, odd))


@settings(max_examples=60)
@given(st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=40))
def test_any_graph_is_laid_out_with_every_arrow_and_no_overlap(pairs):
    heights = tuple(48 + 17 * (n % 3) for n in range(12))
    arrows = tuple(sorted((a, b) for a, b in pairs if a != b))
    layout = lay_out(150, heights, arrows)
    assert sorted(layout.paths) == list(arrows)
    placed = [(x, y, x + 150, y + h) for (x, y), h in zip(layout.corners, heights, strict=True)]
    assert all(a[0] > 0 < a[1] and a[2] < layout.width and a[3] < layout.height for a in placed)
    for a, b in combinations(placed, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


def test_the_report_is_kept_only_until_something_changes(forge, site):
    forge.put("shop.people", table([*ID, ("email", "string")]))
    remember(forge)
    lake = Lakehouse()
    (first := lake.report()).personal_data.clear()
    assert lake.report().personal_data[0] is lake.report().personal_data[0]
    remember(forge)
    assert lake.report().synced_at > first.synced_at
    assert "email" in site.get("/report.csv").text
    lake.annotate("shop.people", column="email", personal_data="none")
    assert "email" not in site.get("/report.csv").text
    assert site.get("/report.json?owner=x").json()["scope"]["filters"] == {"owner": "x"}
    assert "Only rows with" in site.get("/report.html?owner=x").text
