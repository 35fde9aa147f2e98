"""What `report` returns, and how it reads as sections of text."""

from collections import Counter
from datetime import datetime
from typing import Literal

from cognee_iceberg.model import Endpoint, Finding, Kind, Value
from cognee_iceberg.render import phrases
from cognee_iceberg.render.sections import Item, Section, SectionedAnswer
from cognee_iceberg.text import counted, listed

UntracedKind = Literal[
    "no_import", "unparsed_sql", "table_level_lineage", "outside_input", "unverified"
]


class Recipient(Value, frozen=True):
    """A table, view, dashboard or outside dataset that depends on a personal column."""

    catalog: str
    name: str
    kind: str
    possible: bool
    """True if it is known to read a table on the way, but not which columns."""

    def label(self, catalog: str) -> str:
        name = Endpoint(self.catalog, self.name).seen_from(catalog)
        return f"{name} ({'possibly, ' * self.possible}{self.kind})"


class PersonalColumn(Value, frozen=True, kw_only=True):
    catalog: str
    table: str
    kind: Kind
    column: str
    """Empty where a whole table is declared personal."""
    description: str | None
    category: str
    confidence: float
    basis: Literal["declared", "inferred"]
    source: str
    reason: str
    pseudonymised: bool
    origin: str | None
    """The furthest column upstream with this data, which may be itself. None if it is hidden."""
    owner: str | None
    downstream: tuple[Recipient, ...]
    """Dashboards and all else outside the catalogs come first."""
    downstream_total: int
    """If it is more than are listed, the report's `flows` lead to the rest."""
    unverified: str | None

    @property
    def address(self) -> Endpoint:
        return Endpoint(self.catalog, self.table, self.column)

    @property
    def is_origin(self) -> bool:
        return self.origin == str(self.address)

    def recipients(self, most: int) -> str:
        labels = [each.label(self.catalog) for each in self.downstream[:most]]
        return listed(labels, most, self.downstream_total)


class TableFinding(Finding, frozen=True, kw_only=True):
    catalog: str
    table: str
    owner: str | None


class Untraced(Value, frozen=True):
    """A place where personal data may flow unseen."""

    kind: UntracedKind
    reason: str
    catalog: str = ""
    table: str = ""


class DataFlow(Value, frozen=True, order=True):
    """One view or job, from what it reads to what it makes."""

    source: Endpoint
    target: Endpoint
    job: str


class ReportScope(Value, frozen=True):
    catalogs: dict[str, datetime | None]
    """When each was last synced."""
    namespace: str | None
    tables: int
    imports: dict[str, datetime]
    """When each source was last imported."""
    filters: dict[str, str] = {}
    """If it has only some rows, the filters that they pass."""


class GovernanceReport(SectionedAnswer, frozen=True, kw_only=True):
    generated_at: datetime
    scope: ReportScope
    personal_data: list[PersonalColumn]
    findings: list[TableFinding]
    """All but `personal_data`, the gravest kinds first."""
    untraced: list[Untraced]
    flows: list[DataFlow]
    """Empty unless some column's `downstream` is cut short."""

    def name(self, catalog: str, table: str, column: str = "") -> str:
        """After its catalog, unless the report has no other."""
        return Endpoint(catalog, table, column).seen_from(self.catalog)

    def place(self, gap: Untraced) -> str:
        if gap.table:
            return self.name(gap.catalog, gap.table)
        return f"Catalog {gap.catalog}" if gap.catalog else "Any table"

    def categories(self) -> list[tuple[str, int]]:
        return Counter(row.category for row in self.personal_data).most_common()

    def totals(self) -> dict[str, int]:
        """Of the personal columns."""
        rows = self.personal_data
        return {
            "declared": sum(row.basis == "declared" for row in rows),
            "pseudonymised": sum(row.pseudonymised for row in rows),
            "used outside the catalogs": sum(
                any(not each.catalog for each in row.downstream[:1]) for row in rows
            ),
            "without an owner": sum(not row.owner for row in rows),
        }

    def summary(self) -> str:
        tables = {(row.catalog, row.table) for row in self.personal_data}
        return (
            f"{counted(len(self.personal_data), 'personal column')} in {len(tables):,} of"
            f" {counted(self.scope.tables, 'table')},"
            f" {counted(len(self.findings), 'other finding')}"
            f" and {counted(len(self.untraced), 'gap')} in lineage"
        )

    def title(self) -> str:
        return f"Governance report: {self.summary()}"

    def sections(self) -> list[Section]:
        findings = [
            Item(self.name(f.catalog, f.table), phrases.finding(f), (f.kind,))
            for f in self.findings
        ]
        untraced = [Item(self.place(gap), gap.reason, (gap.kind,)) for gap in self.untraced]
        every = [
            Section("Personal data", list(map(self._item, self.personal_data))),
            Section("Other findings", findings),
            Section("What could not be traced", untraced),
        ]
        return [section for section in every if section.items]

    def _item(self, row: PersonalColumn) -> Item:
        traits = (
            f"{row.category} {row.confidence:.2f}",
            row.basis,
            row.pseudonymised and "pseudonymised",
            f"owner {row.owner}" if row.owner else "no owner",
            row.unverified and "UNVERIFIED",
        )
        remarks = (
            row.reason,
            row.basis == "declared" and not row.is_origin and row.origin and f"from {row.origin}",
            row.downstream and f"downstream: {row.recipients(20)}",
        )
        return Item(
            self.name(row.catalog, row.table, row.column),
            "; ".join(remark for remark in remarks if isinstance(remark, str) and remark),
            tuple(trait for trait in traits if trait),
        )
