"""The report as the text of a CSV, JSON or HTML file. Names and comments stay text in each."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import cache
from io import StringIO
from typing import TYPE_CHECKING

import msgspec

from cognee_iceberg.render import phrases
from cognee_iceberg.render.report import GovernanceReport, PersonalColumn
from cognee_iceberg.render.sections import Budget
from cognee_iceberg.text import clipped, counted, plain

if TYPE_CHECKING:
    from jinja2 import Environment

_CSV_COLUMNS = (
    *("section", "catalog", "table", "column", "category", "confidence", "basis", "pseudonymised"),
    *("origin", "owner", "downstream", "downstream_total", "kind", "reason", "description"),
)
_LONGEST_CELL = 32_000
"""Excel holds 32,767 characters, and spills the rest into the next row."""
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_NUMBER_OR_DATE = re.compile(r"[$(.]?\d[\d\s.,:/%)eE+-]*|(?i:true|false)|#[A-Z/0]+[!?]?")
_BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel reads the file in the system's code page."""


def to_json(report: GovernanceReport) -> str:
    return msgspec.json.format(msgspec.json.encode(report), indent=2).decode() + "\n"


def to_csv(report: GovernanceReport) -> str:
    """One table, whose `section` column tells the kinds of row apart. Lines end in CRLF."""
    text = StringIO()
    writer = csv.DictWriter(text, _CSV_COLUMNS)
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in _rows(report))
    return _BYTE_ORDER_MARK + text.getvalue()


def to_html(report: GovernanceReport) -> str:
    """One page, which has no script and loads nothing."""
    return templates().get_template("report.html").render(report=report)


FORMATS: dict[str, Callable[[GovernanceReport], str]] = {
    ".csv": to_csv,
    ".json": to_json,
    ".html": to_html,
}


def _rows(report: GovernanceReport) -> Iterator[dict[str, object]]:
    for row in report.personal_data:
        yield {name: getattr(row, name, "") for name in _CSV_COLUMNS} | {
            "section": "personal_data",
            "pseudonymised": "yes" if row.pseudonymised else "no",
            "downstream": _recipients(row),
        }
    for found in report.findings:
        cells = {name: getattr(found, name, "") for name in _CSV_COLUMNS}
        yield cells | {"section": "finding", "reason": phrases.finding(found)}
    for gap in report.untraced:
        yield msgspec.structs.asdict(gap) | {"section": "untraced"}
    for flow in report.flows:
        yield {
            "section": "flow",
            "catalog": flow.source.catalog,
            "table": flow.source.table,
            "downstream": flow.target.seen_from(flow.source.catalog),
            "reason": flow.job and f"job {flow.job}",
        }


def _recipients(row: PersonalColumn) -> str:
    labels = (f"{each.label(row.catalog)} " for each in row.downstream)
    return row.recipients(len(Budget(_LONGEST_CELL - 50).first_page(labels)))


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from taking text for a formula, a number or a date."""
    if not isinstance(value, str):
        return value
    text = _FORMULA.sub("'", plain(value))
    return clipped(f"'{text}" if _NUMBER_OR_DATE.fullmatch(text) else text, _LONGEST_CELL)


@cache
def templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("cognee_iceberg.render"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: plain(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "time": phrases.time,
        "finding": phrases.finding,
        "counted": counted,
        "number": "{:,}".format,
        "words": lambda key: key.replace("_", " ").replace("sql", "SQL").replace(" id", " ID"),
    }
    return environment
