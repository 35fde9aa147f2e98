"""A lineage map as boxes of text and arrows, ready for the SVG template."""

from collections.abc import Iterator
from textwrap import wrap
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from cognee_iceberg.model import Endpoint, dotted, split
from cognee_iceberg.render.lineage_map import LineageMap, MappedAsset, MappedFlow
from cognee_iceberg.text import listed, plain
from cognee_iceberg.web.layout import lay_out

# A box's text is monospaced, so that its width is known without the font.
_NAME_CELL, _SMALL_CELL = 7.9, 6.7
_NAME_CELLS, _SMALL_CELLS = 21, 25
_PADDING, _LINE, _NARROWEST = 11, 17, 132


class BoxLine(NamedTuple):
    style: str
    text: str


class Box(NamedTuple):
    asset: MappedAsset
    x: int
    y: int
    width: int
    height: int
    lines: list[BoxLine]


class Diagram(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    """From left to right, which is the order of the Tab key."""
    arrows: list[tuple[MappedFlow, str]]
    """Each with its SVG path. Those of a diagnosis come last, so that they lie on top."""
    focus: Box
    """What a narrow window scrolls to."""


def draw(lineage: LineageMap) -> Diagram:
    texts = [list(_lines(asset, lineage.start)) for asset in lineage.assets]
    width = max(_NARROWEST, *(_width(line) for lines in texts for line in lines))
    heights = tuple(14 + _LINE * len(lines) for lines in texts)
    number = {asset.address: at for at, asset in enumerate(lineage.assets)}
    flows = {(number[flow.source], number[flow.target]): flow for flow in lineage.flows}
    on_path = tuple(ends for ends, flow in flows.items() if flow.on_path)
    layout = lay_out(width, heights, tuple(flows), on_path)
    boxes = [
        Box(asset, *corner, width, height, lines)
        for asset, corner, height, lines in zip(
            lineage.assets, layout.corners, heights, texts, strict=True
        )
    ]
    boxes.sort(key=lambda box: (box.x, box.y))
    arrows = [(flows[ends], path) for ends, path in layout.paths.items()]
    arrows.sort(key=lambda arrow: arrow[0].on_path)
    first_cause = (box for box in boxes if box.asset.cause and box.asset.cause[0] == 1)
    focus = next(first_cause, None) or next(b for b in boxes if b.asset is lineage.assets[0])
    return Diagram(layout.width, layout.height, boxes, arrows, focus)


def _lines(asset: MappedAsset, start: Endpoint) -> Iterator[BoxLine]:
    address, kind = asset.address, "" if asset.kind in ("table", "external") else asset.kind
    if address.catalog:
        *namespace, name = split(address.table)
        above = Endpoint(address.catalog, dotted(namespace)).seen_from(start.catalog)
    else:
        above, _, name = address.table.rstrip("/").rpartition("/")
    yield _small("above", " · ".join(filter(None, (kind, above))))
    yield from (BoxLine("name", line) for line in _wrapped(name))
    if columns := (start.column,) if start.column and address == start.whole else asset.columns:
        yield _small("columns", listed(columns, 2))
    if remarks := ["possibly"] * asset.possible + ["reads itself"] * asset.reads_itself:
        yield _small("above", ", ".join(remarks))
    if asset.cause:
        rank, cause = asset.cause
        for style, text in ("alarm", f"Cause {rank}: {cause.what}"), ("evidence", cause.evidence):
            lines = wrap(plain(text[:300]), _SMALL_CELLS, max_lines=3, placeholder=" …")
            yield from (_small(style, line) for line in lines)
    elif symptom := asset.symptom:
        where = "" if columns == (symptom.column,) else symptom.column
        yield _small("warning", " in ".join(filter(None, (symptom.what, where))))
    elif asset.broken:
        yield _small("warning", "broken")


def _small(style: str, text: str) -> BoxLine:
    return BoxLine(style, _fitted(text, _SMALL_CELLS))


def _fitted(text: str, cells: int) -> str:
    """Cut in the middle, since the names of one pipeline often begin or end alike."""
    if cell_len(text := plain(text)) <= cells:
        return text
    head, tail = set_cell_size(text, cells // 2), set_cell_size(text[::-1], cells // 2 - 1)[::-1]
    return f"{head.rstrip()}…{tail.lstrip()}"


def _wrapped(name: str) -> list[str]:
    """On one line or two, broken after an underscore if one is well placed."""
    name = _fitted(name, 2 * _NAME_CELLS - 2)
    if cell_len(name) <= _NAME_CELLS:
        return [name]
    head = chop_cells(name, _NAME_CELLS)[0]
    cut = head.rfind("_") + 1
    cut = cut if cell_len(name[cut:]) <= _NAME_CELLS else len(head)
    return [name[:cut], name[cut:]]


def _width(line: BoxLine) -> int:
    text = cell_len(line.text) * (_NAME_CELL if line.style == "name" else _SMALL_CELL)
    return 2 * round(text / 2 + _PADDING)
