"""Joins and lineage as Mermaid flowcharts. Names appear only inside labels, never as syntax."""

import re
from collections.abc import Iterable, Sequence

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.lineage.impact import Dependent
from cognee_iceberg.model import Join
from cognee_iceberg.text import clipped, listed, plain

_LONGEST_LINE = 120
_COLUMNS_SHOWN = 6
# By default Mermaid refuses a diagram with 500 edges or 50,000 characters.
_MOST_ARROWS = 490
_MOST_CHARACTERS = 48_000
# Mermaid reads Markdown, HTML, icons (`fa:fa-x`), maths and its own directives inside labels.
_SPECIAL = re.compile(
    r"[^\w .,=%]|(?<!\d)%|(?<![^\W_])_|_(?![^\W_])|(?<=\d)\.(?= )|(?<=www)\.|(?<=direction) "
)


def joins_diagram(joins: Iterable[Join]) -> str:
    """An arrow from each referring table to the table it refers to, dotted for a guess."""
    ids: dict[str, str] = {}
    blocks = []
    for join in joins:
        lines = []
        for name in (join.source.table, join.target.table):
            if name not in ids:
                ids[name] = f"t{len(ids)}"
                lines.append(f"{ids[name]}[{_label(name)}]")
        arrow = "-->" if join.confidence >= DEFAULT_CONFIDENCE else "-.->"
        label = _label(f"{join.source.column} = {join.target.column}", f"{join.confidence:.0%}")
        blocks.append(
            [*lines, f"{ids[join.source.table]} {arrow}|{label}| {ids[join.target.table]}"]
        )
    return _flowchart(blocks or [[f"none[{_label('No joins')}]"]])


def impact_diagram(table: str, column: str | None, dependents: Sequence[Dependent]) -> str:
    """Arrows in the direction that data flows, with broken views in red."""
    ids = {name: f"t{n}" for n, name in enumerate([table, *(each.view for each in dependents)])}
    blocks = [[f"t0[{_label(table, *filter(None, [column]))}]"]]
    for dependent in dependents:
        notes = [listed(dependent.columns, _COLUMNS_SHOWN)] if dependent.columns else []
        notes += ["broken"] if dependent.broken else []
        node = ids[dependent.view]
        lines = [f"{node}({_label(dependent.view, *notes)})"]
        lines += [f"{ids[name]} --> {node}" for name in dependent.via if name in ids]
        if dependent.broken:
            lines.append(f"style {node} stroke:#d33,stroke-width:3px")
        blocks.append(lines)
    return _flowchart(blocks)


def _label(*lines: str) -> str:
    texts = (clipped(plain(line), _LONGEST_LINE) for line in lines)
    escaped = (_SPECIAL.sub(lambda found: f"#{ord(found[0])};", text) for text in texts)
    return '"' + "<br>".join(escaped) + '"'


def _flowchart(blocks: list[list[str]]) -> str:
    text, arrows = "flowchart LR\n", 0
    for shown, block in enumerate(blocks):
        more = "".join(f"    {line}\n" for line in block)
        arrows += more.count("->")
        if arrows > _MOST_ARROWS or len(text) + len(more) > _MOST_CHARACTERS:
            return f"{text}    more[{_label(f'{len(blocks) - shown:,} more do not fit')}]\n"
        text += more
    return text
