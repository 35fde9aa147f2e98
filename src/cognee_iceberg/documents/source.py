"""The document route: an Iceberg catalog as a dlt source, for `cognee.add` and `cognify`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import dlt
from dlt.extract import DltSource

from cognee_iceberg.catalogs.connect import open_catalog
from cognee_iceberg.catalogs.selection import Selection, several
from cognee_iceberg.documents import crawl
from cognee_iceberg.documents.rows import COLUMNS, Row, rows
from cognee_iceberg.errors import InputError, LakehouseError
from cognee_iceberg.model import Identifier, fingerprint, split
from cognee_iceberg.render.markdown import Window

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

_Read = Callable[[Window, dict[str, Any]], Iterator[Row]]


def iceberg_source(
    catalog: str | Catalog,
    namespaces: Iterable[str | Identifier] | None = None,
    *,
    name: str | None = None,
    properties: Mapping[str, str] | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    commits: bool = True,
    chunk_size: int | None = None,
) -> DltSource:
    """Markdown documents for a catalog's tables and views. Each run replaces the last.

    A run reads everything selected or fails, so an error never makes Cognee forget a table.

    Args:
        catalog: A pyiceberg catalog, or the name of one in pyiceberg's configuration.
        namespaces: Read only these, and the namespaces below them.
        name: What the documents are staged under; by default the catalog's name. Two
            selections in one dataset need two names.
        properties: Catalog properties such as `uri`, over those configured for its name.
        include: Patterns of table names to read, as for `sync`.
        exclude: Patterns of table names to leave out.
        commits: Whether each table has a document of its recent commits.
        chunk_size: The `chunk_size` that you give `cognify`, if any. Under Cognee each document
            fits one chunk; in a dlt pipeline of your own, a table is not split.
    """
    roots = _identifiers(namespaces)
    selection = Selection(include, exclude)
    if name is None:
        name = catalog if isinstance(catalog, str) else catalog.name
    if chunk_size is not None and chunk_size < 1:
        raise InputError(f"`chunk_size` is a number of tokens, so it cannot be {chunk_size}.")

    def read(window: Window, state: dict[str, Any]) -> Iterator[Row]:
        with closing(open_catalog(catalog, properties or {})) as reader:
            entries = crawl.select(reader, roots, selection, state.setdefault("namespaces", []))
            for metadata in crawl.load(reader, entries):
                yield from rows(metadata, window, commits=commits)

    return _Source(_staging_name(name), read, chunk_size)


class _Source(DltSource):
    """Cognee finds the `cognee_` attributes by name, so plain dlt use never imports it."""

    cognee_document_source = "iceberg"

    def __init__(self, name: str, read: _Read, chunk_size: int | None) -> None:
        self._under_cognee = False

        # A closure, because dlt writes the arguments of a resource to its trace file.
        def documents() -> Iterator[object]:
            under_cognee, self._under_cognee = self._under_cognee, False
            if not under_cognee:
                yield from _staged(read(Window(), dlt.current.source_state()))
                return

            from cognee_iceberg.documents import hosted

            # `add` can override the disposition, and any other would keep dropped tables.
            dlt.current.resource().apply_hints(write_disposition="replace")
            with hosted.succeeding(name) as state:
                yield from _staged(read(hosted.window(chunk_size), state))

        resource = dlt.resource(
            documents, name=name, primary_key="id", write_disposition="replace", columns=COLUMNS
        )
        super().__init__(dlt.Schema(name), "iceberg", [resource])

    @property
    def cognee_pipeline_scope(self) -> str:
        """Cognee asks for this just before each run, and names the run's pipeline after it.

        It is never the same twice. A pipeline that finds the load package of a killed run loads
        that, skips the source, and reports success.
        """
        self._under_cognee = True
        return uuid4().hex


def _staged(rows: Iterator[Row]) -> Iterator[object]:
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
