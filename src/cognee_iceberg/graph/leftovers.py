"""Rewriting Cognee's default database files, which keep the bytes of what was deleted.

A rewrite reads the whole file, so it is done only when it was scheduled. The schedule is a small
file beside the graph's, which outlives a killed sync and the ledger of a forgotten catalog.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from time import sleep, time
from typing import Literal, get_args

Files = Literal["graph", "others"]
"""The graph's file, which waits until no process holds it, or the vectors and SQLite databases."""

_SEARCH_SECONDS = 1.0
"""How long a search that has opened the former version of the vectors is given to read it."""
_BUSY_SECONDS = 10


def schedule(graph: Path, delay: timedelta = timedelta()) -> None:
    """Have the dataset's files rewritten by the first sync after the delay, if not sooner."""
    for files in get_args(Files):
        due = min(time() + delay.total_seconds(), _due_at(graph, files))
        _marker(graph, files).write_text(str(int(due)))


def is_due(graph: Path, files: Files) -> bool:
    return _due_at(graph, files) <= time()


@contextmanager
def rewriting(graph: Path, files: Files) -> Iterator[None]:
    """Clears the schedule, unless the rewrite fails or more is erased while it runs."""
    marker = _marker(graph, files)
    written = marker.stat().st_mtime_ns
    yield
    if marker.stat().st_mtime_ns == written:
        marker.unlink()


def rewrite_vectors(folder: Path, *, in_use: bool) -> None:
    """Cognee's own compaction spares a fragment with few deleted rows, and recent versions."""
    import lance

    # Session turns have vectors too, in a collection of their own.
    tables = [lance.dataset(path) for path in folder.glob("*.lance")]
    for table in tables:
        table.optimize.compact_files(materialize_deletions_threshold=0.0)
    if in_use:
        sleep(_SEARCH_SECONDS)
    for table in tables:
        table.cleanup_old_versions(timedelta(), error_if_tagged_old_versions=False)


def rewrite_answers(database: Path) -> None:
    """The search log is in Cognee's main database, and sessions are in one beside it."""
    for file in filter(Path.is_file, (database, database.with_name("cache.db"))):
        with closing(sqlite3.connect(file, timeout=_BUSY_SECONDS)) as db:
            db.execute("VACUUM")
            busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if busy:
                raise sqlite3.OperationalError(f"{file} is being read")


def _marker(graph: Path, files: Files) -> Path:
    return graph.with_name(f"{graph.name}.rewrite-{files}")


def _due_at(graph: Path, files: Files) -> float:
    try:
        text = _marker(graph, files).read_text()
    except FileNotFoundError:
        return float("inf")
    return int(text) if text.isdecimal() else 0
