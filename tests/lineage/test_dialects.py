"""View bodies as each engine's users write them, with model-labelled lineage.

A line of `views/` is `SQL ==> ORIGINS | ORIGINS + TABLES ? FILTERS`. It has the origins of each
column, `-` for none and with `name:` first where the name matters; then any tables that feed no
column; then, if they are checked, the columns that decide its rows. Namespace `s` is left out.
"""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.analysis.builders import lineages, table, view

CUSTOMER = {"id": "long", "name": "string", "addr": {"city": "string", "zip": "string"}}
TABLES = {
    each.name: each
    for each in (
        table(
            "s.o",
            {"id": "long", "cust": "long", "amt": "double", "status": "string"}
            | {"ts": "timestamp", "day": "date", "doc": "string", "tags": ["string"]}
            | {"items": [{"sku": "string", "qty": "int"}], "attrs": ["string", "string"]},
        ),
        table("s.c", CUSTOMER | {"parent": "long"}),
        table("s.k", "id key value offset values lock window sample"),
        table("r.o", "id:long fee:double"),
        table("r.c", CUSTOMER),
    )
}
WRITERS = {
    "spark-4": {"dialect": "spark"},
    "trino": {"dialect": "trino", "catalog": "iceberg"},
    "athena": {"dialect": "trino", "catalog": "awsdatacatalog"},
    "dremio": {"dialect": "DremioSQL"},
}
CASES = {
    f"{file.stem}:{number}": (WRITERS.get(file.stem, {"dialect": file.stem}), *line.split(" ==> "))
    for file in sorted(Path(__file__).with_name("views").iterdir())
    for number, line in enumerate(file.read_text().splitlines(), 1)
}


def labels(text):
    """The origins by column, the other tables, and the filters or None."""
    text, asked, filters = text.partition(" ? ")
    text, _, others = text.partition(" + ")
    columns = {}
    for number, column in enumerate(text.split(" | ")):
        name, _, origins = column.rpartition(": ")
        columns[name or f"out{number}"] = sorted(set(origins.split()) - {"-"})
    return columns, others.split(), filters.split() if asked else None


def trace(writer, sql, columns, tables=TABLES):
    reader = view("m.v", dict.fromkeys(columns, "string"), sql, namespace=("s",), **writer)
    return lineages(*tables.values(), reader)["m.v"]


def short(refs):
    return sorted(str(ref).removeprefix("s.") for ref in refs)


@pytest.mark.parametrize(("writer", "sql", "expected"), CASES.values(), ids=CASES)
def test_a_view_is_sound_and_traced(writer, sql, expected):
    columns, others, filters = labels(expected)
    found = trace(writer, sql, columns)
    assert (found.unparsed, found.faults) == (None, ())
    assert {name: short(found.columns.get(name, ())) for name in columns} == columns
    feeding = {ref.table for refs in found.columns.values() for ref in refs}
    assert short(found.tables) == sorted({*short(feeding), *others})
    assert filters is None or short(found.uses) == filters


by_engine = pytest.mark.parametrize("engine", sorted({name.partition(":")[0] for name in CASES}))


@by_engine
def test_layout_and_simplification_change_no_lineage(engine):
    for name, (writer, sql, expected) in CASES.items():
        # The simplifier cannot rebuild a Snowflake stage's path, and leaves such SQL untraced.
        if name.startswith(f"{engine}:") and "@stage" not in sql:
            columns, *_ = labels(expected)
            pieces = r"""('[^']*'|"[^"]*"|`[^`]*`|--.*|/\*.*?\*/)| """
            spread = re.sub(pieces, lambda found: found[1] or "\r\n\t", sql)
            # The comment sends even plain SQL through the simplifier.
            rewritten = trace(writer, f"-- json_value(\n{spread}", columns)
            assert rewritten == trace(writer, sql, columns), sql


@by_engine
def test_dropping_a_column_that_a_view_names_does_not_go_unnoticed(engine):
    top = {c.name for each in TABLES.values() for c in each.columns if not c.parent} - {"id"}
    for name, (writer, sql, expected) in CASES.items():
        if not name.startswith(f"{engine}:"):
            continue
        columns, *_ = labels(expected)
        origins = (ref for refs in trace(writer, sql, columns).columns.values() for ref in refs)
        named = (r for r in origins if re.search(rf"\b{r.column}\b", sql) and r.column in top)
        if gone := next(named, None):
            old = TABLES[gone.table]
            kept = tuple(c for c in old.columns if not f"{c.name}.".startswith(f"{gone.column}."))
            after = trace(writer, sql, columns, TABLES | {old.name: replace(old, columns=kept)})
            assert gone in (*after.missing, *after.unresolved), sql


@settings(max_examples=200)
@given(st.sampled_from(list(CASES.values())), st.sampled_from(list(CASES.values())), st.data())
def test_damaged_sql_is_traced_or_visible_and_never_loses_its_table(case, other, data):
    writer, sql, _ = case
    words, donor = (re.findall(r"[\w.]+|\S", text) for text in (sql, other[1]))
    at, start = (data.draw(st.integers(0, len(each))) for each in (words, donor))
    words[at : at + data.draw(st.integers(0, 2))] = donor[
        start : start + data.draw(st.integers(0, 3))
    ]
    found = trace(writer, f"SELECT 1 FROM r.c UNION ALL {' '.join(words)}", ["x"])
    assert "r.c" in (*found.tables, *(each.table for each in found.may_read))
