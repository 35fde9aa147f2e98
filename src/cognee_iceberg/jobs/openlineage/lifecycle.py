"""The drops and renames that a source has seen. They reach the edges of all its jobs."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec

from cognee_iceberg.jobs.openlineage.runs import Run, RunStatus, description_rank
from cognee_iceberg.model.jobs import Dataset
from cognee_iceberg.model.names import Identifier, dotted

CHANGES_KEPT = 10_000
ANY_TRINO = "trino:"
"""The namespace of a table that is known only from Trino's SQL, which names no server."""


class Lifecycle(msgspec.Struct):
    """The newest drop and rename of each dataset, under its location and under its name."""

    drops: dict[str, datetime] = {}
    renames: dict[str, tuple[datetime, Dataset]] = {}
    name_reuses: dict[str, datetime] = {}
    """When another dataset last took its name by a rename."""

    def note(self, run: Run) -> None:
        if run.status != RunStatus.COMPLETE or not (at := run.ended_at):
            return
        for key, output in run.outputs.items():
            if output.change == "DROP":
                _keep_latest(self.drops, run.dataset(key), at)
            elif output.previous and output.previous != key:
                _keep_latest(self.name_reuses, run.dataset(key), at)
                rename = at, run.dataset(key)
                for alias in _aliases(run.dataset(output.previous)):
                    known = self.renames.get(alias, rename)
                    self.renames[alias] = max(
                        known, rename, key=lambda r: (r[0], description_rank(r))
                    )
        if len(self.drops) + len(self.renames) > 4 * CHANGES_KEPT:
            self.prune()

    def prune(self) -> None:
        for times in (self.drops, self.name_reuses):
            for _, alias in sorted((at, alias) for alias, at in times.items())[:-CHANGES_KEPT]:
                del times[alias]
        for _, alias in sorted((at, a) for a, (at, _) in self.renames.items())[:-CHANGES_KEPT]:
            del self.renames[alias]

    def written(self, dataset: Dataset, at: datetime) -> Dataset | None:
        """Where the rows are now that went to a dataset then. None if they were dropped."""
        while True:
            aliases = _every_alias(dataset)
            rename = self._rename(dataset, aliases, at)
            drops = (self.drops[alias] for alias in aliases if alias in self.drops)
            if any(at < drop and (not rename or drop < rename[0]) for drop in drops):
                return None
            if not rename:
                return dataset
            at, dataset = rename

    def read(self, dataset: Dataset, at: datetime) -> Dataset:
        """A job reads by name, so it follows a rename only if nothing has taken the old name."""
        while rename := self._rename(dataset, _aliases(dataset), at):
            aliases = _every_alias(dataset)
            if any(self.name_reuses.get(alias, at) >= rename[0] for alias in aliases):
                break
            at, dataset = rename
        return dataset

    def _rename(
        self, dataset: Dataset, aliases: Iterable[str], after: datetime
    ) -> tuple[datetime, Dataset] | None:
        for alias in aliases if self.renames else ():
            at, new = self.renames.get(alias, (after, dataset))
            if at > after:
                return at, _on_server_of(dataset, new) if new.catalog_uri == ANY_TRINO else new
        return None


def _on_server_of(old: Dataset, new: Dataset) -> Dataset:
    name = (*old.name[: -len(new.name)], *new.name)
    return msgspec.structs.replace(old, label=dotted(name).casefold(), name=name)


def _keep_latest(times: dict[str, datetime], dataset: Dataset, at: datetime) -> None:
    for alias in _aliases(dataset):
        times[alias] = max(times.get(alias, at), at)


def _aliases(dataset: Dataset) -> Iterator[str]:
    """A name alone stands for a dataset only within one catalog, since `db.t` is in many."""
    if dataset.location:
        yield dataset.location
    if dataset.name and dataset.catalog_uri:
        yield f"{dataset.catalog_uri}/{dotted(dataset.name).casefold()}"
    elif not dataset.location:
        yield dataset.label
    yield from _trino_aliases(dataset, dataset.name)


def _every_alias(dataset: Dataset) -> list[str]:
    """Also its name without the catalog, as Trino's SQL may give it."""
    return [*_aliases(dataset), *_trino_aliases(dataset, dataset.name[1:])]


def _trino_aliases(dataset: Dataset, name: Identifier) -> Iterator[str]:
    """Trino's SQL may leave out the catalog. That is enough to tell what Trino wrote."""
    if dataset.catalog_uri.startswith(("trino:", "presto:")):
        yield f"{ANY_TRINO}/{dotted(name).casefold()}"
