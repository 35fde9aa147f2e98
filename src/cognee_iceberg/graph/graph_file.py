"""Ladybug's file, seen from outside Cognee: whether it is locked, and giving its space back.

Closing a file drops every lock that the process has on it. So neither function may be called
while Cognee has the graph open in this process.
"""

import os
import shutil
from contextlib import closing
from pathlib import Path

_GROWTH = 2
_LEAST_WASTE = 4 << 20
_MEMORY = 1 << 30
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


def vacuum_if_grown(file: Path) -> None:
    """Ladybug never shrinks its file, so it is rewritten each time that its size has doubled."""
    if not file.is_file():
        return
    note = file.with_name(f"{file.name}.size")
    size, noted = file.stat().st_size, note.read_text() if note.exists() else ""
    least = min(int(noted), size) if noted.isdecimal() else size
    if size > max(_GROWTH * least, least + _LEAST_WASTE) and not is_locked(file):
        _vacuum(file)
        least = file.stat().st_size
    if str(least) != noted:
        note.write_text(str(least))


def _vacuum(file: Path) -> None:
    """The copy takes the file's place in one step, while the original is still locked."""
    from ladybug import Connection, Database

    scratch = file.with_name(f"{file.name}.vacuum")
    copy, export = scratch / "graph", str(scratch / "export")
    literal = "'" + export.replace("\\", "\\\\").replace("'", "\\'") + "'"
    with (
        closing(Database(file, buffer_pool_size=_MEMORY, max_db_size=1 << 35)) as old,
        closing(Connection(old)) as source,
    ):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        try:
            source.execute("CHECKPOINT")
            source.execute(f"EXPORT DATABASE {literal}")
            with (
                closing(Database(copy, buffer_pool_size=_MEMORY, max_db_size=1 << 35)) as new,
                closing(Connection(new)) as target,
            ):
                target.execute(f"IMPORT DATABASE {literal}")
                target.execute("CHECKPOINT")
                whole = all(list(source.execute(q)) == list(target.execute(q)) for q in _COUNTS)
            if whole:
                shutil.copymode(file, copy)
                copy.replace(file)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
