"""Joins and lineage as Mermaid flowcharts. Names appear only inside labels, never as syntax."""

import re
from collections.abc import Iterable
from textwrap import wrap

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.render.lineage import Affected, Upstream, Walk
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


def lineage_diagram(found: Walk[Upstream] | Walk[Affected]) -> str:
    """Arrows in the direction that data flows, dotted where unsure, with what is broken in red."""
    start = found.start
    ids = {at: f"t{n}" for n, at in enumerate([start.whole, *(row.address for row in found)])}
    blocks = [[f"t0[{_label(start.table, *filter(None, [start.column]))}]"]]
    for number, remark in enumerate(found.notes):
        blocks.append([f"note{number}>{_label(*wrap(plain(remark), _NOTE_WIDTH))}]"])
    for row in found:
        node, broken = ids[row.address], isinstance(row, Affected) and row.broken
        notes = (
            not row.catalog and row.kind,
            listed(row.columns, _COLUMNS_SHOWN),
            broken and "broken",
            row.possible and "possible",
        )
        name = row.address.seen_from(start.catalog)
        lines = [f"{node}({_label(name, *(note for note in notes if note))})"]
        for hop in (hop for hop in row.hops if hop.address in ids):
            ends = ids[hop.address], node
            tail, head = ends if isinstance(row, Affected) else ends[::-1]
            arrow = "-.->" if hop.possible or hop.confidence < 1 else "-->"
            lines.append(f"{tail} {arrow}{f'|{_label(hop.job)}|' if hop.job else ''} {head}")
        if broken:
            lines.append(f"style {node} stroke:#d33,stroke-width:3px")
        blocks.append(lines)
    return _flowchart(blocks, found.total - len(found))


def _label(*lines: str) -> str:
    texts = (clipped(plain(line), _LONGEST_LINE) for line in lines)
    escaped = (_SPECIAL.sub(lambda found: f"#{ord(found[0])};", text) for text in texts)
    return '"' + "<br>".join(escaped) + '"'


def _flowchart(blocks: list[list[str]], not_given: int = 0) -> str:
    shown = ["\n".join(f"    {line}" for line in block) for block in blocks]
    for limit in _LIMITS:
        shown = limit.first_page(shown)
    if left_out := len(blocks) - len(shown) + not_given:
        shown.append(f"    more[{_label(f'{left_out:,} more do not fit')}]")
    return "\n".join(["flowchart LR", *shown, ""])
