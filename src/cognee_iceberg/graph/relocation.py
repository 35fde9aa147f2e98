"""Pointing a copied or moved home at its own files.

Cognee keeps the absolute paths of a dataset's vectors and documents, and the ledger that of Cognee.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from cognee_iceberg.errors import CogneeError
from cognee_iceberg.home import find_store
from cognee_iceberg.store import Store, ledger

_PATHS = (("data", "raw_data_location"), ("dataset_database", "vector_database_url"))


def relocate(system: Path) -> None:
    """Given Cognee's system folder, which is left alone unless it is embedded in a home."""
    system = system.resolve()
    folder, database = system.parent, system / "databases" / "cognee_db"
    if not ((folder / "embedder.json").is_file() and database.is_file()):
        return
    try:
        with closing(sqlite3.connect(database, timeout=60)) as db, db:
            for former in _former_folders(db) - {folder}:
                _move_ledgers(former / system.name, system)
                for table, column in _PATHS:
                    sql = f"UPDATE {table} SET {column} = REPLACE({column}, ?, ?)"
                    db.execute(sql, (f"{former}/", f"{folder}/"))
    except sqlite3.Error as error:
        raise CogneeError(f"Cognee's database {database} cannot be opened: {error}") from error


def _former_folders(db: sqlite3.Connection) -> set[Path]:
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'dataset_database'").fetchone():
        return set()
    sql = "SELECT vector_database_url FROM dataset_database WHERE vector_database_provider = ?"
    # Each is FOLDER/system/databases/OWNER/DATASET.lance.db.
    return {Path(url).parents[3] for (url,) in db.execute(sql, ("lancedb",))}


def _move_ledgers(former: Path, system: Path) -> None:
    location = find_store(system.parents[1])
    # A store on a server is shared with the home that was copied, which still needs its ledgers.
    if isinstance(location, Path) or not former.exists():
        with Store.open(location) as store:
            ledger.move(store, str(former), str(system))
