"""The public benchmark suites, as model tables with their gold answers."""

import asyncio
import gzip
import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.model import Column, Table, dotted, split
from tests.support import forge
from tests.support.shared import data_file

JOIN_SUITES = ("spider", "bird", "beaver_nw", "adventureworks", "omop")
QUESTION_SUITES = ("spider", "spider_syn", "bird", "spider2", "beaver_nw")
PERSONAL_DATA_SUITE = "fides_pii"

Row = dict[str, Any]


def rows(suite: str, file: str) -> list[Row]:
    """The lines of a suite's `tables`, `questions`, `joins` or `pii` file."""
    name = f"benchmarks/{suite}/{file}.jsonl"
    path = data_file(name, f"{name}.gz")
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]


def questions(suite: str, sample: int | None = None) -> list[Row]:
    """A seeded sample of a suite's questions, or all of them."""
    every = rows(suite, "questions")
    random.Random(0).shuffle(every)
    return every[:sample]


def meta(suite: str) -> Row:
    return json.loads(data_file(f"benchmarks/{suite}/meta.json").read_bytes())


def tables(suite: str, *, keys: bool = True, docs: bool = True) -> list[Table]:
    """A suite's tables, in a catalog named after it, with or without their keys and docs."""
    return [
        Table(
            catalog=suite,
            identifier=(*row["namespace"], row["name"]),
            columns=tuple(
                column if docs else replace(column, doc=None)
                for column in _columns(row["columns"], row["primary_key"] if keys else [])
            ),
            description=(row["doc"] or None) if docs else None,
        )
        for row in rows(suite, "tables")
    ]


def catalog(suite: str, folder: Path, *, keys: bool = True, docs: bool = True) -> forge.Forge:
    """The same tables as a real SQLite catalog in `folder`."""
    lake = forge.Forge(folder, suite)
    lake.put_all((t.identifier, _metadata(t)) for t in tables(suite, keys=keys, docs=docs))
    return lake


@contextmanager
def synced(suite: str, *, keys: bool = True, docs: bool = True) -> Iterator[Lakehouse]:
    """A suite as a user would meet it: a real catalog, synced into a new home."""
    with TemporaryDirectory() as folder:
        lake = catalog(suite, Path(folder, "lake"), keys=keys, docs=docs)
        home = Path(folder, "home")
        asyncio.run(sync(suite, properties=lake.properties, home=home, cognee=False))
        yield Lakehouse(home)


def flat_name(column: str) -> str:
    """A column's name as the suites write it, which is without the slots of lists."""
    return column.replace(".element.", ".")


def _metadata(table: Table) -> Row:
    children: dict[int | None, list[Row]] = {}
    for column in reversed(table.columns):
        inside = children.pop(column.id, [])[::-1]
        kind: str | Row = column.type
        if column.shape == "struct":
            kind = {"type": "struct", "fields": inside}
        elif column.shape == "list":
            kind = {
                "type": "list",
                "element-id": inside[0]["id"],
                "element": inside[0]["type"],
                "element-required": False,
            }
        name = split(column.name)[-1]
        field = {"id": column.id, "name": name, "required": column.required, "type": kind}
        children.setdefault(column.parent, []).append(
            field | ({"doc": column.doc} if column.doc else {})
        )
    properties = {"comment": table.description} if table.description else {}
    metadata = forge.table([], properties=properties, seed=table.name)
    metadata["last-column-id"] = len(table.columns)
    metadata["schemas"][0] |= {
        "fields": children.get(None, [])[::-1],
        "identifier-field-ids": [column.id for column in table.columns if column.identifier],
    }
    return metadata


def _columns(leaves: list[Row], key: list[str]) -> Iterator[Column]:
    """Rebuilds nested fields from dotted leaves.

    A suite says only that a leaf is somewhere under a list, so the list is taken to be the
    outermost field whose leaves all say so.
    """
    ids = count(1)

    def fields(
        leaves: list[Row], depth: int, path: tuple[str, ...], parent: int | None, listed: bool
    ) -> Iterator[Column]:
        groups: dict[str, list[Row]] = {}
        for leaf in leaves:
            groups.setdefault(leaf["name"].split(".")[depth], []).append(leaf)
        for name, group in groups.items():
            is_leaf = group[0]["name"].count(".") == depth
            is_list = not listed and all(leaf.get("in_list") for leaf in group)
            is_key = is_leaf and not (is_list or listed) and group[0]["name"] in key
            inner = group[0]["type"] if is_leaf else "struct"
            here, holder = (*path, name), next(ids)
            yield Column(
                id=holder,
                name=dotted(here),
                type=f"list<{inner}>" if is_list else inner,
                required=is_key,
                doc=(group[0]["doc"] or None) if is_leaf else None,
                identifier=is_key,
                parent=parent,
            )
            if is_list:
                here, outer, holder = (*here, "element"), holder, next(ids)
                yield Column(holder, dotted(here), inner, parent=outer, slot=True)
            if not is_leaf:
                yield from fields(group, depth + 1, here, holder, listed or is_list)

    return fields(leaves, 0, (), None, False)
