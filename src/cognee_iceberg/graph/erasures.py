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
        now = {name: _checksums(_texts(record)) for name, record in records.items() if record}
        before = self._ledger.checksums(records)
        # Version 0.1.0 kept no checksums, and masked less.
        if any(task.old and task.entry[1] not in before for task in tasks):
            self._dataset.schedule_rewrite()
        elif not all(records.values()):
            self._dataset.schedule_rewrite(DROP_DELAY)
        if erased := {name for name in now if before.get(name, set()) - now[name]}:
            matches = past_answers.naming(erased, self._plan.tables)
            await past_answers.forget_turns_saying(self._dataset.id, matches)
            await past_answers.redact_searches(self._dataset.id, matches)
            self._dataset.schedule_rewrite()
        self._record({name: now.get(name) for name in records}, before)

    def _note_namespaces(self) -> None:
        namespaces = self._plan.namespaces
        now = _checksums(t for n in namespaces for t in (n.description, *n.properties.values()))
        before = self._ledger.checksums([""])
        if before.get("", set()) - now:
            self._dataset.schedule_rewrite()
        self._record({"": now}, before)

    def _record(self, now: Mapping[str, set[int] | None], before: Mapping[str, set[int]]) -> None:
        if self._dataset.locked:  # The graph still has the old text, and its catch-up must notice.
            now = {name: before.get(name, set()) | (sums or set()) for name, sums in now.items()}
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
