"""Ladybug's file, seen from outside Cognee: whether it is locked, and giving its space back.

Closing a file drops every lock that the process has on it. So the file must not be opened here
while Cognee has the graph open in this process.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from cognee_iceberg.graph import leftovers

_GROWTH = 2
_LEAST_WASTE = 4 << 20
_MEMORY, _LARGEST = 1 << 30, 1 << 35
_COUNTS = ("MATCH (n) RETURN count(n)", "MATCH ()-[e]->() RETURN count(e)")


def is_locked(file: Path) -> bool:
    """Whether another process has the graph open. Where POSIX cannot tell, it has not."""
    if not (hasattr(os, "lockf") and file.is_file()):
        return False
    with file.open("rb") as opened:
        try:
            os.lockf(opened.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return True
    return False


def vacuum_if_needed(file: Path) -> None:
    """Ladybug never shrinks its file, so it is rewritten when its size has doubled, or when due."""
    if not (hasattr(os, "lockf") and file.is_file()) or is_locked(file):
        return
    note = file.with_name(f"{file.name}.size")
    size, noted = file.stat().st_size, note.read_text() if note.exists() else ""
    least = min(int(noted), size) if noted.isdecimal() else size
    with scratch_folder(file) as scratch:
        if leftovers.is_due(file, "graph"):
            with leftovers.rewriting(file, "graph"):
                _vacuum(file.resolve(), scratch)
            least = file.stat().st_size
        elif size > max(_GROWTH * least, least + _LEAST_WASTE):
            note.write_text(str(size))  # One that fails is not tried again at every sync.
            _vacuum(file.resolve(), scratch)
            least = file.stat().st_size
    note.write_text(str(least))


@contextmanager
def scratch_folder(file: Path) -> Iterator[Path]:
    """It is always the same one, so that what a killed sync left there is removed by the next."""
    folder = file.with_name(f"{file.name}.vacuum")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def quoted(path: Path) -> str:
    """As a literal in Cypher, for the statements that take no parameter."""
    return "'" + str(path).replace("\\", "\\\\").replace("'", "\\'") + "'"


def _vacuum(file: Path, scratch: Path) -> None:
    """A copy takes the file's place in one step. Both are locked until the original is closed."""
    copy, literal = scratch / "graph", quoted(scratch / "export")
    with ExitStack() as last, _connected(file) as original:
        original.execute("CHECKPOINT")
        original.execute(f"EXPORT DATABASE {literal}")
        with _connected(copy) as new:
            new.execute(f"IMPORT DATABASE {literal}")
            new.execute("CHECKPOINT")
            if any(list(original.execute(count)) != list(new.execute(count)) for count in _COUNTS):
                raise RuntimeError("The copy does not hold all nodes and edges.")
        shutil.copymode(file, copy)
        os.chown(copy, file.stat().st_uid, file.stat().st_gid)
        os.lockf(last.enter_context(copy.open("r+b")).fileno(), os.F_LOCK, 0)
        copy.replace(file)


@contextmanager
def _connected(file: Path) -> Iterator[Any]:
    from ladybug import Connection, Database

    with (
        closing(Database(file, buffer_pool_size=_MEMORY, max_db_size=_LARGEST)) as database,
        closing(Connection(database)) as connection,
    ):
        yield connection
