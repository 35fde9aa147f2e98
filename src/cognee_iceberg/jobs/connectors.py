"""What a script's table stands for, where its DDL only points at data that lies elsewhere."""

import re
from collections.abc import Sequence

from cognee_iceberg.jobs.openlineage.naming import address, clean
from cognee_iceberg.lineage.statements import Statement
from cognee_iceberg.model import Identifier

_FOREIGN = re.compile(
    r"'connector'\s*=\s*'(?!iceberg)|\busing\s+(?:jdbc|kafka|csv|json|org\.)", re.IGNORECASE
)
_OPTION = re.compile(r"""[(,]\s*['"]?([\w.-]+)['"]?\s*(?:=>?\s*)?['"]([^'"]*)['"]""")
_NOT_COLUMNS = ("constraint", "period", "primary", "watermark")


def options_of(sql: str) -> dict[str, str]:
    """Those of `WITH ('a' = 'b')`, `OPTIONS (a 'b')` and a procedure's `(a => 'b')`."""
    return {key.lower(): value for key, value in _OPTION.findall(sql)}


def is_foreign(statement: Statement, sql: str) -> bool:
    return bool(_FOREIGN.search(sql) or (statement.temporary and "path" in options_of(sql)))


def foreign_label(sql: str) -> str:
    """Its address as OpenLineage has it, if known, since many scripts call theirs `source`."""
    options = options_of(sql)
    if topic := options.get("topic"):
        broker = options.get("properties.bootstrap.servers", "").partition(",")[0]
        return f"{address('kafka://' + broker.rpartition('://')[2])}/{clean(topic)}"
    url, table = options.get("url", ""), options.get("table-name") or options.get("dbtable", "")
    if "://" in url and re.fullmatch(r"[\w.]+", table):
        return f"{address(url.removeprefix('jdbc:'))}/{clean(table)}"
    return address(options.get("path", ""))


def declared_columns(statement: Statement, sql: str) -> Sequence[str]:
    """Empty if `LIKE` adds others."""
    if re.search(r"\blike\b", sql, re.IGNORECASE):
        return ()
    return [clean(name) for name in statement.columns if name.lower() not in _NOT_COLUMNS]


def iceberg_table(statement: Statement, sql: str) -> Identifier:
    """The table behind a bare name that Flink's Iceberg connector maps to it, if any."""
    options = options_of(sql)
    if options.get("connector") != "iceberg" or "catalog-database" not in options:
        return ()
    table = options.get("catalog-table", statement.target[-1])
    return (options["catalog-database"], table) if len(statement.target) == 1 else ()
