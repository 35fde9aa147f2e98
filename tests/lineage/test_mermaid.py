import re

from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.lineage.impact import Dependent
from cognee_iceberg.model import Edge, Endpoint
from cognee_iceberg.render.mermaid import impact_diagram, joins_diagram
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


def test_impact_follows_the_data_and_marks_what_is_broken():
    dependents = [
        Dependent("a.v", 1, ("a.t",), ("total",)),
        Dependent("a.w", 2, ("a.v",), broken=True),
    ]
    assert impact_diagram("a.t", "amount", dependents) == (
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
    diagram = joins_diagram(joins)
    assert diagram.count("-->") == 490
    assert "110 more do not fit" in diagram


@given(st.text(min_size=1) | st.text('"`<>[]{}|#;%&$*\\\n:a', min_size=1))
def test_a_name_stays_inside_its_label(name):
    _, line = impact_diagram(name, None, []).splitlines()
    assert re.fullmatch(r'    t0\["(?:[\w .,=]|(?<=\d)%|#\d+;)*"\]', line)
