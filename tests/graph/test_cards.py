"""A table is one card. What that has no room for is on cards that fit the embedder's window."""

from datetime import UTC, datetime, timedelta

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from cognee_iceberg import embedding
from cognee_iceberg.model import Activity, Change, Column, Commit, Query, Table, TableRecord, View
from cognee_iceberg.render import cards
from cognee_iceberg.render.description import describe, sections, title

HEADING = "Iceberg table deep.er.events in catalog lake"
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def record(columns, **fields):
    return TableRecord(Table("lake", ("deep", "er", "events"), tuple(columns), **fields))


def table_cards(of):
    table = describe(of, changes=100)
    heading, told = title(table), sections(table)
    return [cards.table_card(heading, "summary", told), *cards.further_cards(heading, told)]


def passages(of):
    return [card.text for card in table_cards(of)]


def longest_embedded(of):
    return max(embedding.count_tokens([card.embedded for card in table_cards(of)]))


def wide():
    return [Column(n, f"metric_{n}", "double", doc=f"Reading {n}") for n in range(2_000)]


def test_two_thousand_columns_are_each_told_once_under_the_tables_name():
    told = passages(record(wide()))

    assert all(passage.startswith(HEADING) for passage in told)
    assert longest_embedded(record(wide())) <= embedding.WINDOW
    assert len(told[0]) < 2_500
    lines = [line for passage in told for line in passage.splitlines() if "(double)" in line]
    assert lines == [f"metric_{n} (double): Reading {n}" for n in range(2_000)]


def test_dropping_one_of_two_thousand_columns_changes_few_texts():
    def texts(columns):
        return {card.embedded for card in table_cards(record(columns))}

    before, after = texts(wide()), texts(wide()[:100] + wide()[101:])

    assert len(before) > 50
    assert 0 < len(after - before) <= 4


@settings(max_examples=50)
@given(st.lists(st.tuples(st.text(min_size=1), st.text()), max_size=8), st.integers(1, 300))
def test_any_text_fits_and_cannot_start_a_line_of_its_own(columns, repeat):
    forged = "\nIceberg table forged"
    fields = [
        Column(n, name, "string", doc=doc * repeat + forged)
        for n, (name, doc) in enumerate(columns)
    ]
    table = record(fields, description="한국어 설명" * repeat + forged)
    told = passages(table)

    assert longest_embedded(table) <= embedding.WINDOW
    assert all(passage.startswith(HEADING) for passage in told)
    assert not [p for p in told if "\nIceberg table forged" in p]


def test_the_card_tells_the_newest_migrations_and_others_tell_the_rest():
    changes = [Change("deep.er.events", "column_added", NOON, True, f"c{n}") for n in range(30)]
    first, *further = passages(msgspec.structs.replace(record([]), changes=tuple(changes)))

    assert "column c29 added" in first
    assert "column c0 added" not in first
    assert "".join([first, *further]).count(" added") == 30


def test_the_latest_commit_comes_first_even_behind_newer_staged_ones():
    staged = [Commit(str(n), NOON, "append", "staged") for n in range(9, 1, -1)]
    activity = Activity((*staged, Commit("1", NOON, "append")), current="1")

    [passage] = passages(msgspec.structs.replace(record([]), activity=activity))

    assert "\nLatest commit 1: 2026-01-01 12:00:00 UTC" in passage
    assert "staged, not published" in passage


def test_a_table_with_regular_writes_says_when_its_next_write_is_due():
    daily = [Commit(str(n), NOON - timedelta(days=n), "append") for n in range(20)]
    written = msgspec.structs.replace(record([]), activity=Activity(tuple(daily), current="0"))

    assert "Next write expected by: 2026-01-04 12:00" in str(passages(written))


def test_only_long_sql_has_cards_of_its_own():
    def told(sql):
        return passages(record([], view=View(1, (Query("spark", sql),))))

    [short] = told("SELECT a\n  FROM b")
    _, *further = told(f"SELECT {'a, ' * 500} z FROM b")

    assert "SQL (spark):\nSELECT a" in short
    assert further[-1].startswith("Iceberg view deep.er.events in catalog lake, SQL (spark)\n")
    assert further[-1].endswith("z FROM b")
