"""The joins and reads between tables, as arrays."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cognee_iceberg.search.vectors import Floats, Ints
from cognee_iceberg.store import Store, sources


@dataclass(frozen=True)
class Links:
    """Each source refers to its target: by a join, or as a view that reads it."""

    sources: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    targets: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    confidences: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    columns: NDArray[np.object_] = field(default_factory=lambda: np.zeros(0, object))
    """The source's column in a join, and empty for a view's read."""

    def both_ways(self) -> tuple[tuple[Ints, Ints], ...]:
        return (self.sources, self.targets), (self.targets, self.sources)

    def reloaded(self, store: Store, assets: Collection[int]) -> "Links":
        """With the surest link from each of these assets to each other, in place of their old ones.

        The ends of these links are the assets' ids.
        """
        surest: dict[tuple[int, int], tuple[float, str]] = {}
        for start, end, confidence, column in sources.links(store.db, assets):
            if start != end:
                link = confidence, column
                surest[start, end] = max(link, surest.get((start, end), link))
        kept = ~np.isin(self.sources, np.fromiter(assets, np.intp))
        ends = np.array(list(surest), np.intp).reshape(-1, 2)
        confidences = np.array([confidence for confidence, _ in surest.values()], np.float32)
        columns = np.array([column for _, column in surest.values()], object)
        return Links(
            np.concatenate([self.sources[kept], ends[:, 0]]),
            np.concatenate([self.targets[kept], ends[:, 1]]),
            np.concatenate([self.confidences[kept], confidences]),
            np.concatenate([self.columns[kept], columns]),
        )

    def among(self, tables: Ints) -> "Links":
        """Those between these tables, which are renumbered by their position."""
        highest = max(each.max(initial=0) for each in (tables, self.sources, self.targets))
        position = np.full(highest + 1, -1)
        position[tables] = np.arange(len(tables))
        sources, targets = position[self.sources], position[self.targets]
        kept = np.flatnonzero((sources >= 0) & (targets >= 0))
        kept = kept[np.lexsort((targets[kept], sources[kept]))]  # Sums of floats depend on order.
        return Links(sources[kept], targets[kept], self.confidences[kept], self.columns[kept])
