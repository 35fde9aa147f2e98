"""The store's tables. A change to them is a new format, which migration.py must reach."""

from cognee_iceberg.errors import StoreError
from cognee_iceberg.store.database import Database

FORMAT = 2

_CATALOG = "catalog TEXT NOT NULL REFERENCES catalogs (name) ON DELETE CASCADE"
_ASSET = "INTEGER NOT NULL REFERENCES assets (id) ON DELETE CASCADE"

CATALOG_TABLES = (
    # `generation` changes with every write that readers can see.
    "CREATE TABLE store (format BIGINT NOT NULL, generation TEXT NOT NULL)",
    "INSERT INTO store VALUES (0, '')",
    """CREATE TABLE catalogs (
        name TEXT PRIMARY KEY, address TEXT NOT NULL, warehouse TEXT, synced_at BIGINT,
        recipe TEXT NOT NULL, surroundings BYTEA)""",
    f"""CREATE TABLE namespaces (
        {_CATALOG}, name TEXT NOT NULL, body BYTEA NOT NULL, PRIMARY KEY (catalog, name))""",
    # Tables that were added, altered or removed after joins and lineage were last worked out.
    f"CREATE TABLE unlinked ({_CATALOG}, name TEXT NOT NULL, PRIMARY KEY (catalog, name))",
    f"""CREATE TABLE search_words (
        {_CATALOG}, digest TEXT NOT NULL, word TEXT NOT NULL, vector BYTEA NOT NULL,
        PRIMARY KEY (digest, catalog))""",
    # No key ties these to a catalog: they outlive `forget` until Cognee has forgotten too.
    """CREATE TABLE publications (
        id TEXT PRIMARY KEY, catalog TEXT NOT NULL, location TEXT NOT NULL, dataset TEXT NOT NULL,
        embedder TEXT NOT NULL, state TEXT NOT NULL, marks TEXT NOT NULL)""",
    """CREATE TABLE published (
        publication TEXT NOT NULL REFERENCES publications (id) ON DELETE CASCADE,
        part TEXT NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL, manifest BYTEA NOT NULL,
        PRIMARY KEY (publication, name, part))""",
)

ASSET_TABLES = (
    "ALTER TABLE store ADD COLUMN last_id BIGINT NOT NULL DEFAULT 0",
    # A table, a view, or something outside the catalogs. Every sync reads all of these rows, so
    # they are small. A dropped table's row is its tombstone. `synced_at` is null where it equals
    # the catalog's, which spares an idle sync from writing every row. `due_at` is when the next
    # write is late, so that a sync can tell without reading the table.
    """CREATE TABLE assets (
        id INTEGER PRIMARY KEY, catalog TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,
        uuid TEXT, version TEXT, unverified TEXT, former_name TEXT,
        first_seen BIGINT NOT NULL DEFAULT 0, synced_at BIGINT, dropped_at BIGINT,
        structure TEXT NOT NULL DEFAULT '', activity TEXT NOT NULL DEFAULT '',
        context TEXT NOT NULL DEFAULT '', indexed_by TEXT, due_at BIGINT,
        UNIQUE (catalog, name))""",
    "CREATE INDEX assets_by_sync ON assets (catalog, synced_at) WHERE synced_at IS NOT NULL",
    "CREATE INDEX assets_by_drop ON assets (catalog) WHERE dropped_at IS NOT NULL",
    "CREATE INDEX assets_by_doubt ON assets (catalog) WHERE unverified IS NOT NULL",
    # Queries read this view, which keeps dropped tables out of sight.
    "CREATE VIEW live AS SELECT * FROM assets WHERE dropped_at IS NULL",
    f"CREATE TABLE column_ids (asset {_ASSET} PRIMARY KEY, body BYTEA NOT NULL)",
    f"""CREATE TABLE structures (
        asset {_ASSET} PRIMARY KEY, owner TEXT, description TEXT, location TEXT,
        partition_terms TEXT NOT NULL, column_terms TEXT NOT NULL, body BYTEA NOT NULL)""",
    f"""CREATE TABLE activities (
        asset {_ASSET} PRIMARY KEY, cursor BYTEA NOT NULL, body BYTEA NOT NULL)""",
    f"""CREATE TABLE tags (
        asset {_ASSET}, tag TEXT NOT NULL, at BIGINT NOT NULL, PRIMARY KEY (asset, tag))""",
    f"""CREATE TABLE changes (
        asset {_ASSET}, number BIGINT NOT NULL, at BIGINT NOT NULL, breaking BIGINT NOT NULL,
        body BYTEA NOT NULL, PRIMARY KEY (asset, number))""",
    f"""CREATE TABLE revisions (
        asset {_ASSET}, number BIGINT NOT NULL, until BIGINT NOT NULL, body BYTEA NOT NULL,
        PRIMARY KEY (asset, number))""",
    # In facts and edges, column 0 stands for the whole asset.
    f"""CREATE TABLE facts (
        asset {_ASSET}, source TEXT NOT NULL, number BIGINT NOT NULL, kind TEXT NOT NULL,
        column_id BIGINT NOT NULL, body BYTEA NOT NULL, job TEXT NOT NULL)""",
    "CREATE INDEX facts_by_asset ON facts (asset)",
    "CREATE INDEX facts_by_kind ON facts (kind)",
    f"""CREATE TABLE edges (
        asset {_ASSET}, source TEXT NOT NULL, number BIGINT NOT NULL, kind TEXT NOT NULL,
        column_id BIGINT NOT NULL, end_asset {_ASSET}, end_column_id BIGINT NOT NULL,
        confidence DOUBLE PRECISION NOT NULL, reason TEXT NOT NULL, job TEXT NOT NULL,
        derivation TEXT NOT NULL)""",
    "CREATE INDEX edges_by_start ON edges (asset, kind)",
    "CREATE INDEX edges_by_end ON edges (end_asset, kind)",
    "CREATE INDEX facts_by_job ON facts (source, job) WHERE job <> ''",
    "CREATE INDEX edges_by_job ON edges (source, job) WHERE job <> ''",
    """CREATE TABLE sources (
        name TEXT PRIMARY KEY, imported_at BIGINT NOT NULL, pending BIGINT NOT NULL,
        settings BYTEA NOT NULL)""",
    """CREATE TABLE jobs (
        source TEXT NOT NULL REFERENCES sources (name) ON DELETE CASCADE, name TEXT NOT NULL,
        digest TEXT NOT NULL, outcome BYTEA NOT NULL, outline BYTEA NOT NULL, body BYTEA NOT NULL,
        PRIMARY KEY (source, name))""",
    # The catalogs whose manifests are read. `version` is the table's own when they last were.
    f"CREATE TABLE measured ({_CATALOG} PRIMARY KEY)",
    f"""CREATE TABLE statistics (
        asset {_ASSET} PRIMARY KEY, version TEXT NOT NULL, error TEXT, digest TEXT NOT NULL,
        body BYTEA NOT NULL)""",
    f"CREATE TABLE manifest_logs (asset {_ASSET} PRIMARY KEY, body BYTEA NOT NULL)",
    f"""CREATE TABLE day_spans (
        asset {_ASSET}, column_id BIGINT NOT NULL, first_day BIGINT, last_day BIGINT,
        body BYTEA NOT NULL, PRIMARY KEY (asset, column_id))""",
    # No key ties these to an asset: one may be imported before its table is synced.
    """CREATE TABLE annotations (
        id TEXT PRIMARY KEY, catalog TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,
        by_agent INTEGER NOT NULL, target_catalog TEXT, target_name TEXT, body BYTEA NOT NULL)""",
    "CREATE INDEX annotations_by_table ON annotations (catalog, name)",
    "CREATE INDEX annotations_by_target ON annotations (target_catalog, target_name)",
    # Removed or superseded. An export may leave these out of a file that has them.
    "CREATE TABLE retired_annotations (id TEXT PRIMARY KEY)",
    # A `digest` covers a text and the model that embedded it.
    f"""CREATE TABLE search_entries (
        asset {_ASSET} PRIMARY KEY, digest TEXT NOT NULL, vector BYTEA NOT NULL,
        body BYTEA NOT NULL)""",
    "CREATE INDEX search_entries_by_digest ON search_entries (digest)",
    f"""CREATE TABLE search_uses (
        asset {_ASSET}, digest TEXT NOT NULL, PRIMARY KEY (asset, digest))""",
    "CREATE INDEX search_uses_by_digest ON search_uses (digest)",
)

# With these, linking a change reads only what the change can affect.
LINK_TABLES = (
    "ALTER TABLE catalogs ADD COLUMN linked BYTEA",
    f"""CREATE TABLE link_queue (
        asset {_ASSET}, work TEXT NOT NULL, generation TEXT NOT NULL, PRIMARY KEY (asset, work))""",
    # What each table has put into the indexes. When the table is erased, `asset` becomes null and
    # the row stays until the next link has taken all that out.
    f"""CREATE TABLE linked (
        id INTEGER PRIMARY KEY, asset INTEGER REFERENCES assets (id) ON DELETE SET NULL,
        {_CATALOG}, names BYTEA, joins BYTEA, equated BYTEA)""",
    "CREATE INDEX linked_by_asset ON linked (asset)",
    # In these three, a key is the checksum of a name or a location.
    f"""CREATE TABLE table_names (
        key BIGINT NOT NULL, asset INTEGER NOT NULL, {_CATALOG}, PRIMARY KEY (key, asset))""",
    f"CREATE TABLE sought_by_views (asset {_ASSET}, key BIGINT NOT NULL, PRIMARY KEY (asset, key))",
    "CREATE INDEX sought_by_views_by_key ON sought_by_views (key)",
    """CREATE TABLE sought_by_jobs (
        source TEXT NOT NULL, job TEXT NOT NULL, key BIGINT NOT NULL,
        PRIMARY KEY (source, job, key),
        FOREIGN KEY (source, job) REFERENCES jobs (source, name) ON DELETE CASCADE)""",
    "CREATE INDEX sought_by_jobs_by_key ON sought_by_jobs (key)",
    "ALTER TABLE sources ADD COLUMN linked BYTEA",
    f"""CREATE TABLE join_terms (
        {_CATALOG}, key BIGINT NOT NULL, body BYTEA NOT NULL, PRIMARY KEY (catalog, key))""",
)


def format_of(db: Database) -> int:
    """The store's format, 0 for an empty database. Anything we must not touch is refused."""
    tables = db.table_names()
    if not tables:
        return 0
    if "store" not in tables:
        raise StoreError(f"{db.label} holds another program's database. Choose another home.")
    found: int = db.rows("SELECT format FROM store")[0][0]
    if found > FORMAT:
        raise StoreError(
            f"The store at {db.label} has format {found}, and this version reads up to "
            f"{FORMAT}. It is untouched. Upgrade cognee-iceberg to use it."
        )
    return found
