"""Joins and lineage as Mermaid flowcharts. Names appear only inside labels, never as syntax."""

import re
from collections.abc import Iterable, Sequence
from textwrap import wrap

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.lineage.impact import Dependent
from cognee_iceberg.render.results import JoinKey
from cognee_iceberg.render.sections import Budget
from cognee_iceberg.text import clipped, listed, plain

_LONGEST_LINE = 120
_COLUMNS_SHOWN = 6
_NOTE_WIDTH = 60
# By default Mermaid refuses a diagram with 500 edges or 50,000 characters.
_LIMITS = (Budget(490, lambda block: block.count("->")), Budget(48_000))
# Mermaid reads Markdown, HTML, icons (`fa:fa-x`), maths and its own directives inside labels.
_SPECIAL = re.compile(
    r"[^\w .,=%]|(?<!\d)%|(?<![^\W_])_|_(?![^\W_])|(?<=\d)\.(?= )|(?<=www)\.|(?<=direction) "
)


def joins_diagram(joins: Iterable[JoinKey]) -> str:
    """An arrow from each referring table to the table it refers to, dotted for a guess."""
    ids: dict[str, str] = {}
    blocks = []
    for join in joins:
        lines = []
        for name in (join.source_table, join.target_table):
            if name not in ids:
                ids[name] = f"t{len(ids)}"
                lines.append(f"{ids[name]}[{_label(name)}]")
        arrow = "-->" if join.confidence >= DEFAULT_CONFIDENCE else "-.->"
        source, target = (
            join.source[len(join.source_table) + 1 :],
            join.target[len(join.target_table) + 1 :],
        )
        label = _label(f"{source} = {target}", f"{join.confidence:.0%}")
        blocks.append(
            [*lines, f"{ids[join.source_table]} {arrow}|{label}| {ids[join.target_table]}"]
        )
    return _flowchart(blocks or [[f"none[{_label('No joins')}]"]])


def impact_diagram(
    table: str, column: str | None, dependents: Sequence[Dependent], remarks: Iterable[str] = ()
) -> str:
    """Arrows in the direction that data flows, dotted where unsure, with broken views in red."""
    ids = {name: f"t{n}" for n, name in enumerate([table, *(each.name for each in dependents)])}
    blocks = [[f"t0[{_label(table, *filter(None, [column]))}]"]]
    for number, remark in enumerate(remarks):
        blocks.append([f"note{number}>{_label(*wrap(plain(remark), _NOTE_WIDTH))}]"])
    for dependent in dependents:
        notes = [listed(dependent.columns, _COLUMNS_SHOWN)] if dependent.columns else []
        notes += ["broken"] if dependent.broken else []
        notes += ["possible"] if dependent.possible else []
        arrow = "-.->" if dependent.possible else "-->"
        node = ids[dependent.name]
        lines = [f"{node}({_label(dependent.name, *notes)})"]
        lines += [f"{ids[name]} {arrow} {node}" for name in dependent.via if name in ids]
        if dependent.broken:
            lines.append(f"style {node} stroke:#d33,stroke-width:3px")
        blocks.append(lines)
    return _flowchart(blocks)


def _label(*lines: str) -> str:
    texts = (clipped(plain(line), _LONGEST_LINE) for line in lines)
    escaped = (_SPECIAL.sub(lambda found: f"#{ord(found[0])};", text) for text in texts)
    return '"' + "<br>".join(escaped) + '"'


def _flowchart(blocks: list[list[str]]) -> str:
    shown = ["\n".join(f"    {line}" for line in block) for block in blocks]
    for limit in _LIMITS:
        shown = limit.first_page(shown)
    if left_out := len(blocks) - len(shown):
        shown.append(f"    more[{_label(f'{left_out:,} more do not fit')}]")
    return "\n".join(["flowchart LR", *shown, ""])
