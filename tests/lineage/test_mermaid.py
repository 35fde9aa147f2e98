import re

from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.model import Edge, Endpoint
from cognee_iceberg.render.lineage import Affected, Hop, Upstream, Walk
from cognee_iceberg.render.mermaid import joins_diagram, lineage_diagram
from cognee_iceberg.render.results import JoinKey


def join(start, end, confidence):
    return JoinKey.of(Edge(start, "joins", end, "inference", confidence), {})


def test_joins_are_arrows_and_guesses_are_dotted():
    orders, customers = (
        Endpoint("lake", "a.orders", "customer_id"),
        Endpoint("lake", "a.customers", "id"),
    )
    assert joins_diagram([join(orders, customers, 0.9), join(customers, orders, 0.3)]) == (
        "flowchart LR\n"
        '    t0["a.orders"]\n'
        '    t1["a.customers"]\n'
        '    t0 -->|"customer_id = id<br>90%"| t1\n'
        '    t1 -.->|"id = customer_id<br>30%"| t0\n'
    )


def row(kind, name, hop, catalog="lake", **fields):
    about = {"kind": "view" if catalog else "external", "depth": 1, "via": (hop.name,)}
    return kind(name=name, catalog=catalog, hops=(hop,), **about, **fields)


def diagram(name, column, rows):
    start = Endpoint("lake", name, column)
    return lineage_diagram(Walk(rows, start, {start.whole, *(each.address for each in rows)}))


def test_lineage_points_at_the_start_and_names_jobs_and_other_catalogs():
    feeding = [
        row(Upstream, "a.t", Hop("lake", "a.t", "sql:etl", "copy", confidence=0.6), "old"),
        row(Upstream, "topic", Hop("old", "a.t"), ""),
    ]
    assert diagram("a.t", "", feeding).splitlines()[2:] == [
        '    t1("old#58;a.t")',
        '    t1 -.->|"copy"| t0',
        '    t2("topic<br>external")',
        "    t2 --> t1",
    ]


def test_impact_follows_the_data_and_marks_what_is_broken():
    dependents = [
        row(Affected, "a.v", Hop("lake", "a.t"), columns=("total",)),
        row(Affected, "a.w", Hop("lake", "a.v"), broken=True),
    ]
    assert diagram("a.t", "amount", dependents) == (
        "flowchart LR\n"
        '    t0["a.t<br>amount"]\n'
        '    t1("a.v<br>total")\n'
        "    t0 --> t1\n"
        '    t2("a.w<br>broken")\n'
        "    t1 --> t2\n"
        "    style t2 stroke:#d33,stroke-width:3px\n"
    )


def test_a_diagram_too_large_for_mermaid_is_cut_and_says_so():
    joins = [
        join(Endpoint("lake", f"a.t{n}", "k"), Endpoint("lake", "a.u", "k"), 0.9)
        for n in range(600)
    ]
    text = joins_diagram(joins)
    assert text.count("-->") == 490
    assert "110 more do not fit" in text


@given(st.text(min_size=1) | st.text('"`<>[]{}|#;%&$*\\\n:a', min_size=1))
def test_a_name_stays_inside_its_label(name):
    _, line = diagram(name, "", []).splitlines()
    assert re.fullmatch(r'    t0\["(?:[\w .,=]|(?<=\d)%|#\d+;)*"\]', line)
