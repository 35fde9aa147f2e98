"""Noticing that free text has left a table, so that no copy of it stays in Cognee.

A comment may have been changed because it held a secret. The text itself is not kept, so the
ledger holds a checksum of each one that was published.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from zlib import crc32

from cognee_iceberg.graph import past_answers
from cognee_iceberg.graph.dataset import CogneeDataset
from cognee_iceberg.graph.plan import PublishPlan, PublishTask
from cognee_iceberg.model import TableRecord
from cognee_iceberg.model.facts import Described
from cognee_iceberg.model.redaction import free_text
from cognee_iceberg.store.ledger import Ledger

DROP_DELAY = timedelta(days=1)
"""The store itself keeps a dropped table for 90 days, so a day's drops can share one rewrite."""

_STILL_IN_GRAPH = -1
"""Stands for text that was erased while the graph was locked, so that the catch-up notices it."""

Checksums = Mapping[str, set[int]]


class Erasures:
    def __init__(self, plan: PublishPlan, ledger: Ledger, dataset: CogneeDataset) -> None:
        self._plan, self._ledger, self._dataset = plan, ledger, dataset

    async def note(self, tasks: Collection[PublishTask], *, namespaces: bool) -> None:
        """Call it once the old text is deleted, and before the ledger calls that write done."""
        await self._note_tables(tasks)
        if namespaces:
            self._note_namespaces()

    async def _note_tables(self, tasks: Collection[PublishTask]) -> None:
        records = {task.entry[1]: task.record for task in tasks}
        in_graph = {task.entry[1] for task in tasks if task.old}
        now = {name: _checksums(_texts(record)) for name, record in records.items() if record}
        before = self._ledger.checksums(records)
        if in_graph - before.keys():  # Version 0.1.0 kept no checksums, and masked less.
            self._dataset.schedule_rewrite()
        if dropped := records.keys() - now.keys():
            self._dataset.schedule_rewrite(DROP_DELAY)
            gone = dropped - in_graph if self._dataset.locked else dropped
            self._ledger.put_checksums(dict.fromkeys(gone))
        if erased := self._erased(before, now):
            matches = past_answers.naming(erased, self._plan.tables)
            await past_answers.forget_turns_saying(self._dataset.id, matches)
            await past_answers.redact_searches(self._dataset.id, matches)
        self._record(before, now)

    def _note_namespaces(self) -> None:
        namespaces = self._plan.namespaces
        now = _checksums(t for n in namespaces for t in (n.description, *n.properties.values()))
        self._record(self._ledger.checksums([""]), {"": now})

    def _erased(self, before: Checksums, now: Checksums) -> set[str]:
        known = {_STILL_IN_GRAPH} if self._dataset.locked else set()
        return {name for name in now if before.get(name, set()) - now[name] - known}

    def _record(self, before: Checksums, now: Checksums) -> None:
        if self._erased(before, now):
            self._dataset.schedule_rewrite()
        if self._dataset.locked:
            now = {
                name: sums | {_STILL_IN_GRAPH} if before.get(name, set()) - sums else sums
                for name, sums in now.items()
            }
        self._ledger.put_checksums({n: sums for n, sums in now.items() if sums != before.get(n)})


def _texts(record: TableRecord) -> set[str | None]:
    """What the store erases once it is superseded."""
    texts = free_text(record.table)
    texts.update(annotation.text for annotation in record.annotations)
    texts.update(described.text for _, described in record.every(Described))
    if record.statistics:  # A column loses its days when it is found to be personal data.
        texts.update(f"days of {n}" for n, c in record.statistics.columns.items() if c.first_day)
    return texts


def _checksums(texts: Iterable[str | None]) -> set[int]:
    return {crc32(text.encode(errors="replace")) for text in texts if text}
