"""Narrows a governance report to some of its rows. The report then says that it is narrowed."""

from msgspec.structs import replace

from cognee_iceberg.render.report import GovernanceReport
from cognee_iceberg.text import folded

NO_OWNER = "(none)"
FILTERS = ("table", "owner", "category", "basis", "finding")


def filtered(report: GovernanceReport, wanted: dict[str, str]) -> GovernanceReport:
    """`table` is a part of a name. Each filter applies to the rows that have its field."""
    part = folded(wanted.get("table", "").strip())

    def passes(table: str, **fields: str) -> bool:
        matches = all(wanted.get(name, value) == value for name, value in fields.items())
        return matches and part in folded(table)

    if not wanted:
        return report
    return replace(
        report,
        scope=replace(report.scope, filters=wanted),
        personal_data=[
            row
            for row in report.personal_data
            if passes(
                row.table, owner=row.owner or NO_OWNER, category=row.category, basis=row.basis
            )
        ],
        findings=[
            row
            for row in report.findings
            if passes(row.table, owner=row.owner or NO_OWNER, finding=row.kind)
        ],
        untraced=[gap for gap in report.untraced if not gap.table or passes(gap.table)],
    )


def choices(report: GovernanceReport, most: int = 200) -> dict[str, list[str]]:
    """The values that each filter can take in this report."""
    columns, findings = report.personal_data, report.findings
    owners = {row.owner for row in columns} | {row.owner for row in findings}
    return {
        "owner": sorted(owner or NO_OWNER for owner in owners)[:most],
        "category": sorted({row.category for row in columns})[:most],
        "basis": ["declared", "inferred"],
        "finding": list(dict.fromkeys(row.kind for row in findings)),
    }
