"""Facts are said in one honest line, whatever the catalog's text holds."""

import unicodedata
from datetime import UTC, datetime
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.model import Change, ChangeKind, Commit
from cognee_iceberg.render import phrases
from cognee_iceberg.text import plain

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("one\r\n   two", "one two"),
        ("\x1b[2Jgone", r"\x1b[2Jgone"),
        ("abc\u202edef", r"abc\u202edef"),
        ("hi\U000e0041", r"hi\U000e0041"),
        ("주문 Größe क्\u200cष", "주문 Größe क्\u200cष"),
    ],
)
def test_catalog_text_cannot_move_the_cursor_or_hide(text, shown):
    assert plain(text) == shown


@given(st.text(st.characters()))
def test_any_text_becomes_one_encodable_line(text):
    line = plain(text)
    assert len(line.splitlines()) <= 1
    assert not {unicodedata.category(character) for character in line} & {"Cc", "Cs"}
    assert plain(line) == line


@pytest.mark.parametrize("kind", get_args(ChangeKind))
def test_every_kind_of_change_says_how_sure_its_date_is(kind):
    event = Change("a.b", kind, NOON, False, "c", "x\ny", None, breaking=True, key="k")
    line = phrases.change(event, table=True)
    assert line.startswith("no later than 2025-03-01 12:00:00 UTC: a.b: ")
    assert line.endswith(" (breaking)")
    assert "\n" not in line
    assert "None" not in line


@pytest.mark.parametrize(
    ("counts", "said"),
    [
        ({}, "row count unknown"),
        ({"total_records": 60, "total_delete_files": 0}, "60 rows in all"),
        ({"total_records": 60}, "at most 60 rows"),
        (
            {"total_records": 60, "total_delete_files": 1},
            "at most 60 rows (1 delete file not counted)",
        ),
    ],
)
def test_a_commit_claims_a_row_count_only_when_it_is_known(counts, said):
    line = phrases.commit(Commit("1", NOON, **counts))
    assert line == f"2025-03-01 12:00:00 UTC: unknown operation; {said}"
