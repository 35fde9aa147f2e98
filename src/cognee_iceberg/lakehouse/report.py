"""The report for a security team: personal data, other findings, and what could not be traced."""

from bisect import bisect
from collections.abc import Collection, Iterator
from typing import get_args

from msgspec.structs import asdict, replace

from cognee_iceberg.analysis.audit import audit
from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.base import BaseQueries, InCatalog, InNamespace
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.lineage.graph import Asset, untraced
from cognee_iceberg.lineage.reach import reach
from cognee_iceberg.model import Endpoint, PersonalData, SqlTrace, TableRecord
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.findings import FindingKind
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.times import now
from cognee_iceberg.render.report import (
    DataFlow,
    GovernanceReport,
    PersonalColumn,
    Recipient,
    ReportScope,
    TableFinding,
    Untraced,
)
from cognee_iceberg.store import Store, jobs
from cognee_iceberg.store.lineage import LineageGraph
from cognee_iceberg.text import counted, listed

_RECIPIENTS_IN_ALL, _FEWEST_RECIPIENTS = 100_000, 10
"""Where thousands of columns feed one hub, full lists would repeat its readers in every row."""

_UNFINISHED = "its first sync has not finished"
_NO_IMPORT = (
    "no job that writes its tables has been imported, so personal data is followed only through"
    " views; cognee-iceberg import reads SQL scripts, dbt projects and OpenLineage events"
)

_GRAVEST = ("secret_in_properties", "bad_declaration", "broken_view", "failed_run", "failed_test")
_MILDEST = ("no_owner", "no_description")
_ORDER = [*_GRAVEST, *(k for k in get_args(FindingKind) if k not in _GRAVEST + _MILDEST), *_MILDEST]


class ReportQueries(BaseQueries):
    _last_report: tuple[object, GovernanceReport] | None = None
    """Agents and the web view ask for the same report once for each page."""

    @query(
        "governance_report",
        "--out report.html",
        "--namespace finance --out finance.csv",
        advice="Or narrow it with `namespace` or `catalog`.",
    )
    def report(
        self, *, namespace: InNamespace = None, catalog: InCatalog = None
    ) -> GovernanceReport:
        """Report where personal data is, where it flows and who owns it.

        Each personal column comes with its origin and all that is downstream of it. Then come the
        other findings, and what could not be traced.
        """
        with self._store() as store:
            # A sync or an import that finds nothing new changes only its own time.
            times = store.catalogs(), jobs.import_times(store.db)
            key, last = (store.generation(), times, namespace, catalog), self._last_report
            if not last or last[0] != key:
                made = _report(store, names.catalogs(store, catalog), namespace)
                last = self._last_report = key, made
        # A caller may sort or trim its lists.
        lists = {name: [*rows] for name, rows in asdict(last[1]).items() if isinstance(rows, list)}
        return replace(last[1], generated_at=now(), **lists)


def _report(store: Store, catalogs: list[str], namespace: str | None) -> GovernanceReport:
    inside = names.in_namespace(store, catalogs, namespace)
    columns, findings, gaps = list[PersonalColumn](), list[TableFinding](), list[Untraced]()
    tables, jobs_with_gaps = 0, set[tuple[str, str]]()
    for catalog in catalogs:
        wanted = filter(inside, store.names(catalog))
        for record in store.records(catalog, wanted, brief=True, activity=False):
            tables += 1
            owner = owned.owner if (owned := record.owner) else None
            columns += _personal_columns(record, owner)
            findings += (
                TableFinding(**asdict(found), catalog=catalog, table=record.table.name, owner=owner)
                for found in audit(record, as_stored=True)
                if found.kind != "personal_data"
            )
            gaps += (replace(g, catalog=catalog, table=record.table.name) for g in _gaps(record))
            jobs_with_gaps.update((t.source, t.job) for _, t in record.every(JobTrace) if t.unknown)
    synced = {state.name: state.synced_at for state in store.catalogs() if state.name in catalogs}
    imported = {catalog: jobs.imported(store.db, catalog) for catalog in catalogs}
    imports = {each.source: each.imported_at for some in imported.values() for each in some}
    gaps[:0] = (
        *(Untraced("unverified", _UNFINISHED, name) for name in catalogs if not synced[name]),
        *(Untraced("no_import", _NO_IMPORT, name) for name in catalogs if not imported[name]),
        *_unparsed_scripts(store, jobs_with_gaps),
    )
    columns, flows = _with_downstream(store, columns)
    return GovernanceReport(
        catalog=catalogs[0] if len(catalogs) == 1 else "",
        synced_at=synced[catalogs[0]] if len(catalogs) == 1 else None,
        unverified=None,
        generated_at=now(),
        scope=ReportScope(synced, namespace, tables, imports),
        personal_data=columns,
        findings=sorted(findings, key=lambda found: _ORDER.index(found.kind)),
        untraced=gaps,
        flows=flows,
    )


def _personal_columns(record: TableRecord, owner: str | None) -> Iterator[PersonalColumn]:
    table, flags = record.table, record.known(PersonalData)
    descriptions = record.descriptions() if flags else {}
    elsewhere = {name for name, flag in record.every(PersonalData) if flag.origin_hidden}
    for name in filter(flags.__contains__, ("", *(column.name for column in table.columns))):
        flag = flags[name]
        origin = flag.origin or Endpoint(table.catalog, table.name, name)
        yield PersonalColumn(
            catalog=table.catalog,
            table=table.name,
            kind=table.kind,
            column=name,
            description=descriptions[name].text if name in descriptions else None,
            category=flag.category,
            confidence=flag.confidence,
            basis="declared" if flag.declared else "inferred",
            source=flag.source,
            reason=flag.reason,
            pseudonymised=flag.pseudonymised,
            origin=None if name in elsewhere else origin.seen_from(table.catalog),
            owner=owner,
            downstream=(),
            downstream_total=0,
            unverified=record.unverified,
        )


def _with_downstream(
    store: Store, columns: list[PersonalColumn]
) -> tuple[list[PersonalColumn], list[DataFlow]]:
    tables = {column.address.whole for column in columns}
    assets = sorted(LineageGraph("downstream").beyond(store, tables), key=_outside_first)
    by_address = {asset.address: asset for asset in assets}
    nodes = {c.address: by_address[c.address.whole].node(c.column) for c in columns}
    starts = set(nodes.values())
    reached = reach(starts, assets, _FEWEST_RECIPIENTS)
    if (most := _longest_list([found.total for found in reached.values()])) > _FEWEST_RECIPIENTS:
        reached = reach(starts, assets, most)
    recipients = {
        (asset, possible): Recipient(asset.catalog, asset.name, asset.kind, possible)
        for asset in assets
        for possible in (False, True)
    }
    rows = [
        replace(
            column, downstream=tuple(map(recipients.__getitem__, first)), downstream_total=total
        )
        for column in columns
        for total, first in [reached[nodes[column.address]]]
    ]
    if all(row.downstream_total == len(row.downstream) for row in rows):
        return rows, []
    flows = {DataFlow(link.near.address, a.address, link.job) for a in assets for link in a.links}
    return rows, sorted(flows)


def _longest_list(totals: list[int]) -> int:
    """The length at which to cut the lists, so that together they stay within bounds."""

    def size(most: int) -> int:
        return sum(min(total, most) for total in totals)

    return bisect(range(max(totals, default=0) + 1), _RECIPIENTS_IN_ALL, key=size) - 1


def _outside_first(asset: Asset) -> tuple[object, ...]:
    return asset.catalog != OUTSIDE, asset.kind == "external", asset.address


def _gaps(record: TableRecord) -> Iterator[Untraced]:
    if record.unverified:
        yield Untraced("unverified", f"this is its last good state ({record.unverified})")
    for _, view in record.every(SqlTrace):
        if reason := untraced(view):
            yield Untraced("unparsed_sql" if view.unparsed else "table_level_lineage", reason)
        if view.external:
            reason = f"it reads {listed(view.external)}, whose columns are not known"
            yield Untraced("outside_input", reason)
    for _, job in record.every(JobTrace):
        if job.unknown:
            reason = f"job {job.job} of {job.source}: {job.unknown}"
            yield Untraced("unparsed_sql" if job.unparsed else "table_level_lineage", reason)


def _unparsed_scripts(store: Store, told: Collection[tuple[str, str]]) -> Iterator[Untraced]:
    """Those of no table in the report. `told` has the sources and jobs of the others."""
    unparsed = [
        f"{each.name} of {source}: {each.error}"
        for source, given in jobs.settings(store.db).items()
        for group in (
            given.unparsed,
            *(
                job.outcome.unparsed
                for job in jobs.stored_jobs(store.db, source)
                if (source, job.name) not in told
            ),
        )
        for each in group
    ]
    if unparsed and store.confined:  # Their names and errors may tell of a hidden catalog.
        unparsed = [f"{counted(len(unparsed), 'imported statement')} could not be parsed"]
    yield from (Untraced("unparsed_sql", reason) for reason in unparsed)
