"""Table metadata with the snapshots that real writers leave, at chosen times and of any size."""

import json
from datetime import UTC, datetime, timedelta

from cognee_iceberg.metadata.parse import Metadata, parse
from cognee_iceberg.model import Activity
from cognee_iceberg.model.times import to_millis
from tests.support import forge

MONDAY = datetime(2026, 1, 5, 3, tzinfo=UTC)
_BYTES_PER_ROW = 40


class TableWriter:
    """Each method commits at `now`, which only `wait` moves on."""

    def __init__(self, start: datetime = MONDAY, seed: object = None) -> None:
        self.metadata = forge.table([("id", "long")], seed=seed)
        self.now, self.rows = start, 0

    def wait(self, **span: float) -> "TableWriter":
        self.now += timedelta(**span)
        return self

    def commit(self, operation: str, added: int = 0, deleted: int = 0, **keys: object) -> str:
        """Like real writers, it leaves out a count of zero. Returns the snapshot's id."""
        self.rows += added - deleted
        self.metadata["last-updated-ms"] = to_millis(self.now) - forge.HOUR_MS
        snapshot = forge.append(self.metadata)["snapshots"][-1]
        counts = {
            "added-records": added,
            "added-data-files": min(added, 1),
            "added-files-size": added * _BYTES_PER_ROW,
            "deleted-records": deleted,
        }
        summary = {key: count for key, count in counts.items() if count}
        summary |= {"operation": operation, "total-records": self.rows, "total-delete-files": 0}
        summary |= {key.replace("_", "-"): value for key, value in keys.items()}
        snapshot["summary"] = {k: str(value) for k, value in summary.items() if value is not None}
        return str(snapshot["snapshot-id"])

    def append(self, rows: int, **keys: object) -> str:
        return self.commit("append", rows, **keys)

    def overwrite(self, rows: int, replacing: int | None = None) -> str:
        """As pyiceberg does it: a delete, by default of every row, and then an append."""
        if deleted := self.rows if replacing is None else replacing:
            self.commit("delete", deleted=deleted)
        return self.append(rows)

    def rebuild(self, rows: int) -> str:
        """`CREATE OR REPLACE TABLE`, as dbt runs it: the new snapshot has no parent."""
        self.metadata.pop("current-snapshot-id", None)
        self.rows = 0
        return self.append(rows)

    def merge(self, inserted: int, rewritten: int) -> str:
        """Copy-on-write: the files that hold a changed row are written again."""
        return self.commit("overwrite", rewritten + inserted, rewritten)

    def compact(self) -> str:
        return self.commit("replace", self.rows, self.rows)

    def roll_back(self, to: str) -> None:
        metadata, at = self.metadata, to_millis(self.now)
        [target] = (each for each in metadata["snapshots"] if each["snapshot-id"] == int(to))
        self.rows = int(target["summary"]["total-records"])
        metadata |= {"current-snapshot-id": int(to), "last-updated-ms": at}
        metadata["refs"]["main"]["snapshot-id"] = int(to)
        metadata["snapshot-log"].append({"timestamp-ms": at, "snapshot-id": int(to)})

    def parsed(self) -> Metadata:
        return parse(json.dumps(self.metadata).encode(), "lake", ("a", "t"))

    def activity(self, known: Activity | None = None) -> Activity:
        """What a sync would store now, after one that stored `known`."""
        return self.parsed().activity_after(known)

    def expire(self, keep: int) -> None:
        del self.metadata["snapshots"][:-keep], self.metadata["snapshot-log"][:-keep]
