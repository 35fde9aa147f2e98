import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.catalogs.selection import Selection
from cognee_iceberg.model import dotted, split

NAMES = ["sales.orders", "sales.eu.orders", "sales_old.orders", "hr.tmp_pay", "`a.b`.t", "a.b.t"]


@pytest.mark.parametrize(
    ("include", "exclude", "selected"),
    [
        ([], [], NAMES),
        (["sales"], [], NAMES[:2]),
        (["sales*"], [], NAMES[:3]),
        (["*.orders"], ["sales.eu", "*_old"], ["sales.orders"]),
        (["*.tmp_*", "a.b"], [], ["hr.tmp_pay", "a.b.t"]),
        (["`a.b`"], [], ["`a.b`.t"]),
        (["SALES"], [], []),
        (["sales"], ["sales"], []),
    ],
)
def test_patterns_pick_tables(include, exclude, selected):
    assert [name for name in NAMES if Selection(include, exclude).admits(split(name))] == selected


def test_a_walk_is_spared_what_cannot_match():
    selection = Selection(["sales.eu.ord*", "hr"], ["hr.pay.*"])
    namespaces = ["sales", "sales.eu", "sales.us", "sales_old", "hr", "hr.leave", "hr.pay"]
    entered = [name for name in namespaces if selection.enters(split(name))]
    assert entered == ["sales", "sales.eu", "hr", "hr.leave"]


identifiers = st.lists(st.text("ab.[]*`", min_size=1, max_size=2), min_size=2, max_size=4).map(
    tuple
)
patterns = st.lists(st.text("ab.*?[]!", max_size=5), max_size=2)


@given(identifiers, patterns, patterns)
def test_every_namespace_above_a_selected_table_is_entered(identifier, include, exclude):
    selection = Selection(include, exclude)
    above = [identifier[:end] for end in range(1, len(identifier))]
    assert not selection.admits(identifier) or all(map(selection.enters, above))


@given(identifiers)
def test_a_name_selects_itself(identifier):
    selection = Selection([dotted(identifier)])
    assert selection.admits(identifier)
    assert selection.enters(identifier[:-1])
