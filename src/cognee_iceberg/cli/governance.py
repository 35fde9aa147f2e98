"""What only the command line adds to two queries: `report --out` and `audit --fail-on`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from cognee_iceberg.errors import InputError, LakehouseError
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.model.findings import FindingKind
from cognee_iceberg.render.report_files import FORMATS
from cognee_iceberg.render.terminal import note, print_json, warn
from cognee_iceberg.text import counted

FOUND = 4
"""An exit code, by which CI can tell a finding from a failure."""

_Callback = Callable[..., None]


def extend(commands: list[click.Command]) -> None:
    named = {command.name: command for command in commands}
    for name, option, callback in (("report", _OUT, _report), ("audit", _FAIL_ON, _audit)):
        command = named[name]
        assert command.callback
        command.params.append(option)
        command.callback = partial(click.pass_obj(callback), command.callback)


def _report(
    home: Path | None, query: _Callback, /, out: Path | None, as_json: bool, **filters: Any
) -> None:
    if out is None:
        query(as_json=as_json, **filters)
        return
    if not (to_text := FORMATS.get(out.suffix.lower())):
        raise InputError(f"The name after --out must end in one of {', '.join(FORMATS)}.")
    report = _synced(home).report(**filters)
    try:
        out.write_bytes(to_text(report).encode())
    except OSError as error:
        raise LakehouseError(f"Cannot write {out}: {error.strerror}.") from error
    if as_json:
        print_json(report)
    note(f"Wrote {out}: {report.summary()}.")


def _audit(
    home: Path | None, query: _Callback, /, fail_on: list[FindingKind], **arguments: Any
) -> None:
    query(**arguments)
    if not fail_on:
        return
    scope = {name: arguments[name] for name in ("table", "namespace", "catalog")}
    lake = _synced(home)
    totals = {kind: lake.audit(**scope, kind=kind, limit=1).total for kind in sorted(fail_on)}
    if any(totals.values()):
        counts = (f"{kind} in {counted(total, 'table')}" for kind, total in totals.items() if total)
        warn(f"The audit fails on {', '.join(counts)}.")
        sys.exit(FOUND)


def _synced(home: Path | None) -> Lakehouse:
    """A wrong home must not pass for a lakehouse without findings."""
    lake = Lakehouse(home)
    if not lake.catalogs():
        raise LakehouseError("There is nothing to audit, since no catalog has been synced yet.")
    return lake


def _kinds(context: object, option: object, given: tuple[str, ...]) -> list[str]:
    kinds = [kind.strip().lower().replace("-", "_") for each in given for kind in each.split(",")]
    for kind in kinds:
        if kind not in get_args(FindingKind):
            raise click.BadParameter(f"{kind!r} is not one of {', '.join(get_args(FindingKind))}.")
    return kinds


_OUT = click.Option(
    ["--out"],
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write it to a .csv, .json or .html file.",
)
_FAIL_ON = click.Option(
    ["--fail-on"],
    multiple=True,
    metavar="KIND",
    callback=_kinds,
    help=f"Exit with {FOUND} if any table has this kind of finding. Repeat it, or use commas.",
)
