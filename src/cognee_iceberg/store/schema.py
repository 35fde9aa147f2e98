"""The store's tables, as the migrations that made them. A released migration never changes."""

from cognee_iceberg.errors import StoreError
from cognee_iceberg.store.database import Database

_OF_TABLE = "FOREIGN KEY (catalog, name) REFERENCES tables (catalog, name) ON DELETE CASCADE"
_OF_CATALOG = "catalog TEXT NOT NULL REFERENCES catalogs (name) ON DELETE CASCADE"

_FORMAT_1 = (
    "CREATE TABLE store (format BIGINT NOT NULL, generation TEXT NOT NULL)",
    "INSERT INTO store VALUES (0, '')",
    """CREATE TABLE catalogs (
        name TEXT PRIMARY KEY, address TEXT NOT NULL, warehouse TEXT, synced_at BIGINT,
        recipe TEXT NOT NULL, surroundings BYTEA)""",
    f"""CREATE TABLE namespaces (
        {_OF_CATALOG}, name TEXT NOT NULL, body BYTEA NOT NULL, PRIMARY KEY (catalog, name))""",
    # Narrow, because every sync and listing reads all of it.
    f"""CREATE TABLE tables (
        {_OF_CATALOG}, name TEXT NOT NULL, kind TEXT NOT NULL, uuid TEXT, version TEXT,
        unverified TEXT, structure TEXT NOT NULL, activity TEXT NOT NULL, history TEXT NOT NULL,
        links TEXT NOT NULL, PRIMARY KEY (catalog, name))""",
    f"""CREATE TABLE structures (
        catalog TEXT NOT NULL, name TEXT NOT NULL, owner TEXT, description TEXT,
        personal BIGINT NOT NULL, partition_terms TEXT NOT NULL, column_terms TEXT NOT NULL,
        personal_data BYTEA NOT NULL, body BYTEA NOT NULL,
        PRIMARY KEY (catalog, name), {_OF_TABLE})""",
    f"""CREATE TABLE activities (
        catalog TEXT NOT NULL, name TEXT NOT NULL, cursor BYTEA NOT NULL,
        body BYTEA NOT NULL, PRIMARY KEY (catalog, name), {_OF_TABLE})""",
    f"""CREATE TABLE tags (
        catalog TEXT NOT NULL, name TEXT NOT NULL, tag TEXT NOT NULL, at BIGINT NOT NULL,
        PRIMARY KEY (catalog, name, tag), {_OF_TABLE})""",
    f"""CREATE TABLE changes (
        catalog TEXT NOT NULL, name TEXT NOT NULL, number BIGINT NOT NULL, at BIGINT NOT NULL,
        breaking BIGINT NOT NULL, body BYTEA NOT NULL,
        PRIMARY KEY (catalog, name, number), {_OF_TABLE})""",
    f"""CREATE TABLE revisions (
        catalog TEXT NOT NULL, name TEXT NOT NULL, number BIGINT NOT NULL, until BIGINT NOT NULL,
        body BYTEA NOT NULL, PRIMARY KEY (catalog, name, number), {_OF_TABLE})""",
    f"CREATE TABLE drops ({_OF_CATALOG}, name TEXT NOT NULL, at BIGINT NOT NULL)",
    # Tables that were added, altered or removed after joins and lineage were last worked out.
    f"CREATE TABLE unlinked ({_OF_CATALOG}, name TEXT NOT NULL, PRIMARY KEY (catalog, name))",
    f"""CREATE TABLE joins (
        catalog TEXT NOT NULL, name TEXT NOT NULL, source_column TEXT NOT NULL,
        target TEXT NOT NULL, target_column TEXT NOT NULL, confidence DOUBLE PRECISION NOT NULL,
        reason TEXT NOT NULL, {_OF_TABLE},
        FOREIGN KEY (catalog, target) REFERENCES tables (catalog, name) ON DELETE CASCADE)""",
    "CREATE INDEX joins_by_source ON joins (catalog, name)",
    "CREATE INDEX joins_by_target ON joins (catalog, target)",
    f"""CREATE TABLE lineages (
        catalog TEXT NOT NULL, name TEXT NOT NULL, body BYTEA NOT NULL,
        PRIMARY KEY (catalog, name), {_OF_TABLE})""",
    f"""CREATE TABLE readers (
        catalog TEXT NOT NULL, name TEXT NOT NULL, reader TEXT NOT NULL,
        PRIMARY KEY (catalog, name, reader), {_OF_TABLE},
        FOREIGN KEY (catalog, reader) REFERENCES tables (catalog, name) ON DELETE CASCADE)""",
    "CREATE INDEX readers_by_view ON readers (catalog, reader)",
    # No key ties these to a catalog: they outlive `forget` until Cognee has forgotten too.
    """CREATE TABLE publications (
        id TEXT PRIMARY KEY, catalog TEXT NOT NULL, location TEXT NOT NULL, dataset TEXT NOT NULL,
        embedder TEXT NOT NULL, state TEXT NOT NULL, marks TEXT NOT NULL)""",
    """CREATE TABLE published (
        publication TEXT NOT NULL REFERENCES publications (id) ON DELETE CASCADE,
        part TEXT NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL, manifest BYTEA NOT NULL,
        PRIMARY KEY (publication, name, part))""",
    # Narrow, because every sync reads all of it. `recipe` names the model and the entry's layout.
    f"""CREATE TABLE search_stamps (
        catalog TEXT NOT NULL, name TEXT NOT NULL, structure TEXT NOT NULL, recipe TEXT NOT NULL,
        PRIMARY KEY (catalog, name), {_OF_TABLE})""",
    # A `digest` covers a text and the model that embedded it.
    f"""CREATE TABLE search_entries (
        catalog TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL, vector BYTEA NOT NULL,
        body BYTEA NOT NULL, PRIMARY KEY (catalog, name), {_OF_TABLE})""",
    "CREATE INDEX search_entries_by_digest ON search_entries (digest)",
    """CREATE TABLE search_words (
        catalog TEXT NOT NULL REFERENCES catalogs (name) ON DELETE CASCADE, digest TEXT NOT NULL,
        word TEXT NOT NULL, vector BYTEA NOT NULL, PRIMARY KEY (digest, catalog))""",
    f"""CREATE TABLE search_uses (
        catalog TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL,
        PRIMARY KEY (catalog, name, digest), {_OF_TABLE})""",
    "CREATE INDEX search_uses_by_digest ON search_uses (digest, catalog)",
)

MIGRATIONS: list[tuple[str, ...]] = [_FORMAT_1]
"""Each takes a store from the format that is its index to the next."""


def format_of(db: Database) -> int:
    """The store's format, 0 for an empty database. Anything we must not touch is refused."""
    tables = db.table_names()
    if not tables:
        return 0
    if "store" not in tables:
        raise StoreError(f"{db.label} holds another program's database. Choose another home.")
    found: int = db.rows("SELECT format FROM store")[0][0]
    if found > len(MIGRATIONS):
        raise StoreError(
            f"The store at {db.label} has format {found}, and this version reads up to "
            f"{len(MIGRATIONS)}. It is untouched. Upgrade cognee-iceberg to use it."
        )
    return found


def migrate(db: Database) -> None:
    with db.migrating():
        for statements in MIGRATIONS[format_of(db) :]:
            for statement in statements:
                db.execute(statement)
        db.execute("UPDATE store SET format = ?", (len(MIGRATIONS),))
