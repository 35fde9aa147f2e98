"""Writing to a terminal, a pipe or a script. Results go to stdout, and all else to stderr."""

import json
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from shutil import get_terminal_size

import click
import msgspec

from cognee_iceberg.render.results import Result, cells
from cognee_iceberg.render.sections import OVERVIEW, SectionedAnswer
from cognee_iceberg.text import abridged, plain

_WIDEST_PADDING = 60


def print_json(document: object, *, indent: int = 2) -> None:
    text = msgspec.json.format(msgspec.json.encode(document), indent=indent).decode()
    if sys.stdout.isatty():  # JSON lets some control characters through that a terminal obeys.
        text = "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)
    click.echo(text.encode())


def print_results(results: Iterable[Result], *, qualified: bool = False) -> None:
    """Aligned for a terminal, and separated by tabs for a pipe."""
    if rows := [row for result in results for row in cells(result, qualified=qualified)]:
        click.echo("\n".join(fitted(rows) if sys.stdout.isatty() else map("\t".join, rows)))


def print_sections(answer: SectionedAnswer) -> None:
    click.secho(answer.title(), bold=True)
    for section in answer.sections():
        if section.title != OVERVIEW:
            heading(section.title)
        rows = [
            (i.label, *(i.traits[:1] or [""]), ", ".join(i.traits[1:]), i.text)
            for i in section.items
        ]
        lines = aligned([list(map(plain, row)) for row in rows])
        click.echo("\n".join(f"  {line}" for line in abridged(lines, len(lines), section.total)))


def fitted(lines: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """Aligned. Where that is wider than the terminal, each last cell goes on a line of its own."""
    whole = aligned(lines, indent)
    if max(map(_width, whole), default=0) <= get_terminal_size((120, 0)).columns:
        return whole
    heads = aligned([line[:-1] for line in lines], indent)
    return [
        f"{head}\n{indent}    {line[-1]}" if line[-1] else head
        for head, line in zip(heads, lines, strict=True)
    ]


def aligned(lines: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    widths = [
        min(_WIDEST_PADDING, max(map(_width, column)))
        for column in zip_longest(*lines, fillvalue="")
    ]
    return [
        (
            indent
            + "  ".join(
                cell + " " * (width - _width(cell))
                for cell, width in zip(line, widths, strict=False)
                if width
            )
        ).rstrip()
        for line in lines
    ]


def _width(text: str) -> int:
    """In a terminal's cells, of which a Korean or Chinese character takes two."""
    if text.isascii():  # Most listings never pay for the import.
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def note(text: str) -> None:
    click.secho(plain(text), err=True, dim=True)


def warn(text: str) -> None:
    click.secho(plain(text), err=True, fg="yellow")
