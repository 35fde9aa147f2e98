"""The dlt source, and the rows that Cognee's document mode reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import groupby
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import dlt
from dlt.common.storages.exceptions import CurrentLoadPackageStateNotAvailable
from dlt.extract import DltSource

from cognee_iceberg.catalogs.connect import identify, open_catalog
from cognee_iceberg.catalogs.selection import Selection, several
from cognee_iceberg.documents import crawl, packing
from cognee_iceberg.errors import InputError, LakehouseError, UnreadableError
from cognee_iceberg.metadata.masking import mask_error
from cognee_iceberg.metadata.parse import Metadata
from cognee_iceberg.model import Activity, Identifier, dotted, fingerprint, split
from cognee_iceberg.render import markdown
from cognee_iceberg.render.markdown import TableMarkdown
from cognee_iceberg.render.sections import Budget
from cognee_iceberg.text import plain

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

DocumentRow = dict[str, Any]

_COLUMNS: dict[str, Any] = {
    **{name: {"data_type": "text"} for name in ("id", "catalog", "name", "title", "content")},
    **{name: {"data_type": "json"} for name in ("cognee_node_set", "cognee_structure")},
}
"""Declared, so that an empty catalog still has a staging table to replace."""

_FEW_TABLES = 16
"""So few would save only seconds by sharing documents."""

_Read = Callable[[Budget, dict[str, Any]], Iterator[DocumentRow]]


def iceberg_source(
    catalog: str | Path | Catalog,
    namespaces: Iterable[str | Identifier] | None = None,
    *,
    name: str | None = None,
    properties: Mapping[str, str] | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    commits: bool = True,
    chunk_size: int | None = None,
    share_documents: bool = True,
) -> DltSource:
    """Markdown documents for a catalog's tables and views. Each run replaces the last.

    A run reads everything selected or fails, so an error never makes Cognee forget a table.

    Args:
        catalog: A pyiceberg catalog, the name of one in pyiceberg's configuration, or a folder.
        namespaces: Read only these, and the namespaces below them.
        name: What the documents are staged under; by default the catalog's name. Two
            selections in one dataset need two names.
        properties: Catalog properties such as `uri`, over those configured for its name.
        include: Patterns of table names to read, as for `sync`.
        exclude: Patterns of table names to leave out.
        commits: Whether there are documents of the tables' recent commits.
        chunk_size: The `chunk_size` that you give `cognify`, if any. Under Cognee each chunk
            names its tables; in a dlt pipeline of your own, a table is not split.
        share_documents: Whether, under Cognee, the tables of a namespace share documents once
            there are more than 16 in all. `False` costs more, and keeps more of their commits.
    """
    roots = _identifiers(namespaces)
    selection = Selection(include, exclude)
    if name is None:
        name = identify(catalog, properties or {})
    if chunk_size is not None and chunk_size < 1:
        raise InputError(f"`chunk_size` is a number of tokens, so it cannot be {chunk_size}.")

    def read(budget: Budget, state: dict[str, Any]) -> Iterator[DocumentRow]:
        with closing(open_catalog(catalog, properties or {})) as reader:
            entries = crawl.select(reader, roots, selection, state.setdefault("namespaces", []))
            tables = (
                _render(each, budget, commits=commits) for each in crawl.load(reader, entries)
            )
            shared = share_documents and budget.size < inf and len(entries) > _FEW_TABLES
            for _, group in groupby(tables, lambda t: t.table.namespace if shared else t.table):
                yield from _rows(list(packing.documents(list(group), budget)))

    return _Source(_staging_name(name), read, chunk_size)


class _Source(DltSource):
    """Cognee finds the `cognee_` attributes by name, so plain dlt use never imports it."""

    cognee_document_source = "iceberg"

    def __init__(self, name: str, read: _Read, chunk_size: int | None) -> None:
        # A closure, because dlt writes the arguments of a resource to its trace file.
        def documents() -> Iterator[object]:
            if not _under_cognee():
                yield from _staged(read(Budget(), dlt.current.source_state()))
                return

            from cognee_iceberg.documents import hosted

            # `add` can override the disposition, and any other would keep dropped tables.
            dlt.current.resource().apply_hints(write_disposition="replace")
            with hosted.carried_state(name) as state:
                yield from _staged(read(hosted.budget(chunk_size), state))

        resource = dlt.resource(
            documents, name=name, primary_key="id", write_disposition="replace", columns=_COLUMNS
        )
        super().__init__(dlt.Schema(name), "iceberg", [resource])

    @property
    def cognee_pipeline_scope(self) -> str:
        """Cognee asks for this just before each run, and names the run's pipeline after it.

        It is never the same twice. A pipeline that finds the load package of a killed run loads
        that, skips the source, and reports success.
        """
        return uuid4().hex


def _under_cognee() -> bool:
    """Whether a pipeline is extracting the source now, and it is one that Cognee named."""
    try:
        dlt.current.load_package_state()
    except CurrentLoadPackageStateNotAvailable:
        return False
    return bool(re.fullmatch("ingest_dlt_[0-9a-f]{32}", dlt.current.pipeline().pipeline_name))


def _render(metadata: Metadata, budget: Budget, *, commits: bool) -> TableMarkdown:
    table, activity = metadata.table, metadata.activity if commits else Activity()
    try:
        return markdown.render(table, activity, packing.page_budget(budget))
    except Exception as error:  # Cognee's tokenizer runs here too, and may raise anything.
        raise UnreadableError(
            plain(f"{table.name} cannot be rendered: {mask_error(error)}")
        ) from error


def _rows(documents: list[packing.PackedDocument]) -> Iterator[DocumentRow]:
    """For one namespace. A document hangs below the first of the same tables, or else below it.

    Where tables share a document, its `id` and `name` have a line for each.
    """
    catalog, namespace = documents[0].tables[0].catalog, documents[0].tables[0].namespace
    path = (catalog, *namespace)
    containers = [plain(dotted(path[:depth])) for depth in range(len(path), 0, -1)]
    ancestors: list[DocumentRow] = [{"kind": "namespace", "id": name} for name in containers[:-1]]
    ancestors.append({"kind": "catalog", "id": containers[-1]})

    parents: dict[tuple[str, ...], list[DocumentRow]] = {}
    for topic, tables, text in documents:
        names = tuple(plain(markdown.full_name(table)) for table in tables)
        id = "\n".join(f"{topic}:{name}" for name in names)
        title, _, content = text.removeprefix("# ").partition("\n\n")
        yield {
            "id": id,
            "catalog": plain(catalog),
            "name": "\n".join(plain(table.name) for table in tables),
            "title": title,
            "content": content,
            "cognee_node_set": containers,
            "cognee_structure": {"ancestors": parents.get(names, ancestors)},
        }
        parents.setdefault(names, [{"kind": tables[0].kind, "id": id, "document": True}])


def _staged(rows: Iterator[DocumentRow]) -> Iterator[object]:
    # Without this, a catalog that has lost its last table would leave staging as it was.
    yield dlt.mark.materialize_table_schema()
    try:
        yield from rows
    except LakehouseError as error:
        # dlt writes an error's causes to its trace file, and only our own messages are masked.
        error.__cause__ = error.__context__ = None
        raise


def _staging_name(name: str) -> str:
    """A table name that dlt leaves as it is, and that no other `name` gives."""
    slug = "_".join(re.findall("[a-z0-9]+", name.lower()[:40]))
    return f"iceberg_{slug}" if slug and slug == name else f"iceberg_{slug}x{fingerprint(name)[:8]}"


def _identifiers(namespaces: Iterable[str | Identifier] | None) -> list[Identifier]:
    if namespaces is None:
        return []
    roots = [split(n) if isinstance(n, str) else tuple(n) for n in several(namespaces)]
    if not roots or not all(roots):
        raise InputError(
            "An empty `namespaces` would make Cognee forget every table. Pass None to read the "
            'whole catalog, or exclude=["*"] to forget it.'
        )
    return roots
