"""What was read from manifests. Columns are kept by stable id, so they follow renames."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date

from msgspec.structs import replace

from cognee_iceberg.model import PersonalData, Value, fingerprint
from cognee_iceberg.model.facts import NOT_PERSONAL
from cognee_iceberg.model.statistics import (
    STATISTICS,
    ColumnStats,
    DaySpan,
    DaySpans,
    ManifestLog,
    Statistics,
)
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.store.database import Database, pack, unpack

OFF = "no statistics: run sync --stats"
NOT_YET = "no statistics yet: no sync has read its manifests since --stats was turned on"


class _Summary(Value, frozen=True):
    table: Statistics = Statistics()
    null_fractions: dict[int, float | None] = {}


def is_on(db: Database, catalog: str) -> bool:
    return bool(db.rows("SELECT 1 FROM measured WHERE catalog = ?", catalog))


def turn_on(db: Database, catalog: str) -> None:
    if not is_on(db, catalog):
        with db.transaction():
            db.insert("measured", [(catalog,)])


def turn_off(db: Database, catalog: str) -> None:
    """Erase all that was read, for dropped tables too."""
    if not is_on(db, catalog):
        return
    own = "asset IN (SELECT id FROM assets WHERE catalog = ?)"
    with db.transaction():
        db.execute(
            "UPDATE assets SET context = (SELECT generation FROM store)"
            f" WHERE id IN (SELECT asset FROM statistics WHERE {own})",
            (catalog,),
        )
        for table in ("statistics", "manifest_logs", "day_spans"):
            db.execute(f"DELETE FROM {table} WHERE {own}", (catalog,))
        db.execute(f"DELETE FROM facts WHERE source = ? AND {own}", (STATISTICS, catalog))
        db.execute("DELETE FROM measured WHERE catalog = ?", (catalog,))


def missing(db: Database, catalog: str, names: Iterable[str] | None = None) -> dict[str, str]:
    """Why each of these tables, or of all, lacks current statistics. Views never do."""
    sql = (
        "SELECT name, asset, error FROM live LEFT JOIN statistics ON asset = id WHERE catalog = ?"
        " AND kind = 'table' AND (asset IS NULL OR error IS NOT NULL)"
    )
    rows = (
        db.rows(sql, catalog) if names is None else db.rows_in(f"{sql} AND name IN", names, catalog)
    )
    absent = NOT_YET if is_on(db, catalog) else OFF
    return {
        name: f"its manifests could not be read: {error}" if asset else absent
        for name, asset, error in rows
    }


def pending(db: Database, catalog: str) -> list[tuple[int, str, str]]:
    """The id, name and version of each table that has changed since its manifests were read."""
    if not is_on(db, catalog):
        return []
    return db.rows(
        "SELECT id, name, t.version FROM live t LEFT JOIN statistics s ON asset = id"
        " WHERE catalog = ? AND kind = 'table' AND t.version IS NOT NULL"
        " AND t.version <> COALESCE(s.version, '') ORDER BY id",
        catalog,
    )


def statistics_of(db: Database, ids: Iterable[int]) -> dict[int, Statistics]:
    sql = "SELECT asset, error, s.body, c.body FROM statistics s JOIN column_ids c USING (asset)"
    rows = list(db.rows_in(f"{sql} WHERE asset IN", ids))
    days = defaultdict[int, dict[int, list[date]]](dict)
    sql = "SELECT asset, column_id, first_day, last_day FROM day_spans WHERE first_day IS NOT NULL"
    for asset, column, *ends in db.rows_in(f"{sql} AND asset IN", [row[0] for row in rows]):
        days[asset][column] = list(map(date.fromordinal, ends))
    found = {}
    for asset, error, body, column_ids in rows:
        summary, spans = unpack(body, _Summary), days[asset]
        columns = {
            name: ColumnStats(summary.null_fractions.get(id), *spans.get(id, ()))
            for id, name in unpack(column_ids, ColumnIds).names.items()
            if summary.null_fractions.get(id) is not None or id in spans
        }
        found[asset] = replace(summary.table, columns=columns, error=error)
    return found


def manifest_log(db: Database, asset: int) -> tuple[ManifestLog, DaySpans]:
    """The days are by our own column ids."""
    logs = db.rows("SELECT body FROM manifest_logs WHERE asset = ?", asset)
    spans = db.rows("SELECT column_id, body FROM day_spans WHERE asset = ?", asset)
    return (
        unpack(logs[0][0], ManifestLog) if logs else ManifestLog(),
        {column: unpack(body, dict[str, DaySpan]) for column, body in spans},
    )


def put(
    db: Database,
    asset: int,
    version: str,
    statistics: Statistics,
    log: ManifestLog,
    days: Mapping[str, Mapping[str, DaySpan]],
) -> None:
    """Call it within a transaction. The days are by column name."""
    ids, columns = _column_ids(db, asset).by_name(), statistics.columns
    summary = _Summary(
        replace(statistics, columns={}),
        {ids[name]: stats.null_fraction for name, stats in columns.items()},
    )
    # Someone may have flagged a column while its manifests were being read.
    personal, rows = personal_columns(db, asset), []
    for name in days.keys() - personal:
        stats = columns.get(name, ColumnStats())
        ends = (day and day.toordinal() for day in (stats.first_day, stats.last_day))
        rows.append((asset, ids[name], *ends, pack(days[name])))
    db.execute("DELETE FROM day_spans WHERE asset = ?", (asset,))
    db.insert("day_spans", rows)
    # Days change only with the commit, and could be guessed from a digest of their own.
    digest = fingerprint(pack(summary), sorted(days.keys() - personal))
    row = (asset, version, None, digest, pack(summary))
    db.upsert("statistics", "asset, version, error, digest, body", [row])
    db.upsert("manifest_logs", "asset, body", [(asset, pack(log))])


def put_error(db: Database, asset: int, error: str) -> None:
    """The last good statistics stay, and the next sync tries again."""
    if db.rows("SELECT error FROM statistics WHERE asset = ?", asset) != [(error,)]:
        with db.transaction():
            db.execute(
                "INSERT INTO statistics VALUES (?, '', ?, '', ?)"
                " ON CONFLICT (asset) DO UPDATE SET version = '', error = excluded.error",
                (asset, error, pack(_Summary())),
            )


def personal_columns(db: Database, asset: int) -> set[str]:
    """The columns that any source flags as personal data, and the fields within them."""
    sql = "SELECT column_id, body FROM facts WHERE asset = ? AND kind = ?"
    rows = db.rows(sql, asset, PersonalData.__name__)
    flagged = {id for id, body in rows if unpack(body, PersonalData).category != NOT_PERSONAL}
    names = _column_ids(db, asset).names if flagged else {}
    outer = tuple(f"{names[id]}." for id in flagged & names.keys())
    return {name for name in names.values() if 0 in flagged or f"{name}.".startswith(outer)}


def erase_personal_days(db: Database, assets: Collection[int]) -> None:
    """Call it within the transaction that flags columns of these tables."""
    for (asset,) in list(db.rows_in("SELECT DISTINCT asset FROM day_spans WHERE asset IN", assets)):
        ids = _column_ids(db, asset).by_name()
        db.executemany(
            "DELETE FROM day_spans WHERE asset = ? AND column_id = ?",
            [(asset, ids[name]) for name in personal_columns(db, asset)],
        )


def _column_ids(db: Database, asset: int) -> ColumnIds:
    [(body,)] = db.rows("SELECT body FROM column_ids WHERE asset = ?", asset)
    return unpack(body, ColumnIds)
