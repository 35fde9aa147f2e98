"""How far trouble in one table spreads along lineage, and when it arrives."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from heapq import heappop, heappush
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from cognee_iceberg.analysis.diagnosis.loads import Loads
from cognee_iceberg.analysis.diagnosis.suspects import STOPPED, Suspect
from cognee_iceberg.lineage.graph import Asset
from cognee_iceberg.lineage.walk import Traversal
from cognee_iceberg.model import Change, Endpoint
from cognee_iceberg.model.names import ancestors

KEPT = 4096
"""How many walks, and results of each kind that rest on them, stay in memory."""


class Evidence(Protocol):
    """What is known of a lakehouse. Equal questions get equal answers."""

    now: datetime
    """When it was last synced."""
    troubled: set[Endpoint]
    """The tables that may have symptoms."""

    def suspects(self, table: Endpoint) -> Sequence[Suspect]: ...

    def suspects_upstream(self, table: Endpoint) -> Iterator[list[Suspect]]:
        """Those of the table itself, and then those at each further depth."""

    def widenings(self, table: Endpoint) -> Sequence[Suspect]:
        """The changes of type that keep every value."""

    def loads(self, table: Endpoint) -> Loads: ...

    def upstream(self, table: Endpoint) -> Traversal: ...

    def downstream(self, start: Endpoint) -> Traversal: ...

    def alterations(self, change: Change) -> list[str]:
        """The columns that a view's change can have altered. The empty name stands for its rows."""


class Reach(NamedTuple):
    """How a suspect bears on a table."""

    columns: Collection[str] = ()
    whole: bool = False
    rows: bool = False
    """It filters, joins or groups on the way."""
    untraced: bool = False

    def gives(self, column: str) -> bool:
        """Whether it gives the column's values. The empty name stands for any column."""
        return any(
            column in ("", each, *ancestors(each)) or each in ancestors(column)
            for each in self.columns
        )

    def feeds(self, column: str) -> bool:
        return self.whole or self.gives(column)

    def touches(self, column: str) -> bool:
        return self.rows or self.untraced or self.feeds(column)


class Spread:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.reach = lru_cache(KEPT)(self._reach)
        self.arrival = lru_cache(KEPT)(self._arrival)
        self.route = lru_cache(KEPT)(self._route)

    def _reach(self, suspect: Suspect, table: Endpoint) -> Reach:
        where, change = suspect.where, suspect.change
        columns = [where.column]
        if change and change.kind == "view_sql_changed":
            columns = self._evidence.alterations(change)
        if where.whole == table:
            return Reach([*filter(None, (*columns, suspect.former_name))], whole="" in columns)
        walks = (self._evidence.downstream(replace(where, column=column)) for column in columns)
        ends = [(walk, walk.assets[table]) for walk in walks if table in walk.assets]
        return Reach(
            [column for walk, asset in ends for column in walk.columns(asset)],
            any(asset.whole in walk.reached for walk, asset in ends),
            any(asset.rows in walk.reached for walk, asset in ends),
            any(asset.untraced in walk.reached for walk, asset in ends),
        )

    def _arrival(self, suspect: Suspect, moment: datetime, table: Endpoint) -> datetime | None:
        """When a table first held what the suspect's own held at a moment. None if not yet."""
        loads = self._evidence.loads
        if suspect.kind in STOPPED and not suspect.ended:
            return moment
        if suspect.where.whole == table:
            return loads(table).first_from(moment) if suspect.change else moment
        walk = self._evidence.downstream(suspect.where)
        if not (end := walk.assets.get(table)):
            return None
        readers = _readers_on_the_way(walk, end)
        # Dijkstra's search, in which a step takes until the reader's next write.
        queue = [(moment, walk.start.id, walk.start)]
        while queue:
            at, _, asset = heappop(queue)
            if asset is end:
                return at
            for reader in readers.pop(asset, ()):
                if reader in readers and (written := loads(reader.address).first_from(at)):
                    heappush(queue, (written, reader.id, reader))
        return None

    def _route(self, start: Endpoint, end: Endpoint) -> list[Endpoint]:
        """A shortest one, with both ends. Empty if there is none."""
        walk = self._evidence.downstream(start)
        route = [walk.assets[end]] if end in walk.assets else []
        while route and route[-1] is not walk.start:
            route.append(walk.arrivals(route[-1])[0][0].near)
        return [asset.address for asset in reversed(route)]


def _readers_on_the_way(walk: Traversal, end: Asset) -> dict[Asset, list[Asset]]:
    """The part of a walk that leads to one asset."""
    readers: dict[Asset, list[Asset]] = {walk.start: [], end: []}
    pending = [end]
    for asset in pending:
        for near in {link.near for link, _ in walk.arrivals(asset)}:
            if near not in readers:
                pending.append(near)
            readers.setdefault(near, []).append(asset)
    return readers
