"""The part of lineage that fits in one drawing, and a diagnosis's paths upon it."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from cognee_iceberg.model import Endpoint, Value
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.render.diagnosis import Diagnosis, RootCause, Symptom

_MOST_CAUSES, _LONGEST_PATH, _MOST_AFFECTED = 3, 7, 4


class MappedAsset(Value, frozen=True):
    address: Endpoint
    kind: str = ""
    """Empty if only a diagnosis's path leads to it."""
    columns: tuple[str, ...] = ()
    """In a map of one column, those on its way. With a cause, the one that it lies in."""
    possible: bool = False
    broken: bool = False
    reads_itself: bool = False
    more_upstream: int = 0
    more_downstream: int = 0
    """How many that it leads to directly are not on the map."""
    cause: tuple[int, RootCause] | None = None
    """The likeliest that lies in it, with its rank."""
    symptom: Symptom | None = None

    @property
    def key(self) -> str:
        return self.address.seen_from(OUTSIDE)


class MappedFlow(Value, frozen=True):
    """Data flows from `source` to `target`."""

    source: Endpoint
    target: Endpoint
    jobs: tuple[str, ...] = ()
    unsure: bool = False
    on_path: bool = False
    skipped: int = 0
    """How many tables of a long path it stands for."""


class LineageMap(Value, frozen=True):
    start: Endpoint
    depth: int
    url: str | None
    """Of a dashboard, as its import gave it. It is untrusted text."""
    columns: list[str]
    """Those of the start, to narrow the map to."""
    assets: list[MappedAsset]
    """The start comes first."""
    flows: list[MappedFlow]
    flows_left_out: int
    full: list[str]
    """The sides, `upstream` or `downstream`, that have no room to expand."""
    partial_diagnosis: bool = False
    """Whether a diagnosis has causes or affected tables that are not on it."""

    @property
    def cut(self) -> bool:
        return any(asset.more_upstream or asset.more_downstream for asset in self.assets)

    def with_diagnosis(self, diagnosis: Diagnosis) -> "LineageMap":
        """Adds the paths of the likeliest causes, however long, and a few tables they affect."""
        assets = {asset.address: asset for asset in self.assets}
        flows = {(flow.source, flow.target): flow for flow in self.flows}
        mapped = set(assets)
        causes = list(enumerate(diagnosis.causes[:_MOST_CAUSES], 1))
        for rank, cause in reversed(causes):
            for source, target, skipped in _steps(cause.route):
                known = flows.get((source, target), MappedFlow(source, target, skipped=skipped))
                reader = assets.setdefault(target, MappedAsset(target))
                if source not in mapped and not known.on_path and reader.more_upstream:
                    assets[target] = replace(reader, more_upstream=reader.more_upstream - 1)
                flows[source, target] = replace(known, on_path=True)
            at = Endpoint(cause.catalog, cause.table)
            holder = assets.get(at, MappedAsset(at))
            columns = (cause.column,) if cause.column else holder.columns
            assets[at] = replace(holder, cause=(rank, cause), columns=columns)
        placed = assets.keys() | {at for _, cause in causes for at in cause.route}
        for row in [r for r in diagnosis.affected if r.address not in placed][:_MOST_AFFECTED]:
            if (near := assets.get(row.hops[0].address)) and not near.more_downstream:
                columns = row.columns if self.start.column else ()
                assets[row.address] = MappedAsset(row.address, row.kind, columns, row.possible)
                jobs = tuple(filter(None, [row.job]))
                flow = MappedFlow(near.address, row.address, jobs, row.possible)
                flows[near.address, row.address] = flow
        effects = [effect for _, cause in causes for effect in cause.effects]
        for symptom in reversed([*diagnosis.symptoms, *effects]):
            if (at := Endpoint(symptom.catalog, symptom.table)) in assets:
                assets[at] = replace(assets[at], symptom=symptom)
        drawn = sum(row.address in assets for row in diagnosis.affected)
        return replace(
            self,
            assets=list(assets.values()),
            flows=list(flows.values()),
            partial_diagnosis=drawn < diagnosis.total_affected
            or len(causes) < diagnosis.total_causes,
        )


def _steps(route: tuple[Endpoint, ...]) -> Iterator[tuple[Endpoint, Endpoint, int]]:
    """A long path keeps its two ends."""
    kept, half = list(enumerate(route)), _LONGEST_PATH // 2
    if len(kept) > _LONGEST_PATH:
        del kept[half:-half]
    return ((source, target, to - at - 1) for (at, source), (to, target) in pairwise(kept))
