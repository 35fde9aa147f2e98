"""Joins and lineage as Mermaid flowcharts. Names appear only inside labels, never as syntax."""

import re
from collections.abc import Iterable, Sequence

from cognee_iceberg.insight.impact import Dependent
from cognee_iceberg.insight.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.model import Join
from cognee_iceberg.render.phrases import clipped, plain

_LONGEST_LINE = 120
_COLUMNS_SHOWN = 6
# Mermaid reads Markdown, HTML, icons (`fa:fa-x`), maths and its own directives inside labels.
_SPECIAL = re.compile(
    r"[^\w .,=%]|(?<!\d)%|(?<![^\W_])_|_(?![^\W_])|(?<=\d)\.(?= )|(?<=www)\.|(?<=direction) "
)


def joins_diagram(joins: Iterable[Join]) -> str:
    """An arrow from each referring table to the table it refers to, dotted for a guess."""
    joins = list(joins)
    ids = _ids(end.table for join in joins for end in (join.source, join.target))
    lines = [f"{node}[{_label(name)}]" for name, node in ids.items()]
    for join in joins:
        arrow = "-->" if join.confidence >= DEFAULT_CONFIDENCE else "-.->"
        label = _label(f"{join.source.column} = {join.target.column}", f"{join.confidence:.0%}")
        lines.append(f"{ids[join.source.table]} {arrow}|{label}| {ids[join.target.table]}")
    return _flowchart(lines or [f"none[{_label('No joins')}]"])


def impact_diagram(table: str, column: str | None, dependents: Sequence[Dependent]) -> str:
    """Arrows in the direction that data flows, with broken views in red."""
    ids = _ids([table, *(dependent.view for dependent in dependents)])
    lines = [f"{ids[table]}[{_label(table, *filter(None, [column]))}]"]
    for dependent in dependents:
        notes = [_columns(dependent.columns)] if dependent.columns else []
        notes += ["broken"] if dependent.broken else []
        node = ids[dependent.view]
        lines.append(f"{node}({_label(dependent.view, *notes)})")
        lines += [f"{ids[name]} --> {node}" for name in dependent.via if name in ids]
        if dependent.broken:
            lines.append(f"style {node} stroke:#d33,stroke-width:3px")
    return _flowchart(lines)


def _ids(names: Iterable[str]) -> dict[str, str]:
    return {name: f"t{number}" for number, name in enumerate(dict.fromkeys(names))}


def _columns(names: Sequence[str]) -> str:
    more = len(names) - _COLUMNS_SHOWN
    return ", ".join(names[:_COLUMNS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _label(*lines: str) -> str:
    texts = (clipped(plain(line), _LONGEST_LINE) for line in lines)
    escaped = (_SPECIAL.sub(lambda found: f"#{ord(found[0])};", text) for text in texts)
    return '"' + "<br>".join(escaped) + '"'


def _flowchart(lines: list[str]) -> str:
    return "flowchart LR\n" + "".join(f"    {line}\n" for line in lines)
