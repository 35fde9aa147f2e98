"""A lineage map as boxes of text and arrows, ready for the SVG template."""

from collections.abc import Iterator
from textwrap import wrap
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from cognee_iceberg.model import Endpoint, dotted, split
from cognee_iceberg.render.lineage_map import LineageMap, MappedAsset, MappedFlow
from cognee_iceberg.text import listed, plain
from cognee_iceberg.web.layout import lay_out

# A box's text is monospaced, so that its width is known without the font.
_NAME_CELL, _SMALL_CELL = 7.9, 6.7
_NAME_CELLS, _SMALL_CELLS = 24, 30
_PADDING, _LINE, _NARROWEST = 12, 17, 132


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


def draw(lineage: LineageMap) -> Diagram:
    texts = [list(_lines(asset, lineage.start)) for asset in lineage.assets]
    sizes = tuple(map(_size, texts))
    number = {asset.address: at for at, asset in enumerate(lineage.assets)}
    flows = {(number[flow.source], number[flow.target]): flow for flow in lineage.flows}
    layout = lay_out(sizes, tuple(flows))
    boxes = [
        Box(asset, *corner, *size, lines)
        for asset, corner, size, lines in zip(
            lineage.assets, layout.corners, sizes, texts, strict=True
        )
    ]
    boxes.sort(key=lambda box: (box.x + box.width // 2, box.y))
    arrows = [(flows[ends], path) for ends, path in layout.paths.items()]
    return Diagram(layout.width, layout.height, boxes, sorted(arrows, key=lambda a: a[0].on_path))


def _lines(asset: MappedAsset, start: Endpoint) -> Iterator[BoxLine]:
    address, kind = asset.address, "" if asset.kind == "table" else asset.kind
    if address.catalog:
        *namespace, name = split(address.table)
        above = Endpoint(address.catalog, dotted(namespace)).name_from(start.catalog)
    else:
        above, _, name = address.table.rstrip("/").rpartition("/")
    yield _small("above", " · ".join(filter(None, (kind, above))))
    yield BoxLine("name", _fitted(name, _NAME_CELLS))
    if columns := (start.column,) if start.column and address == start.whole else asset.columns:
        yield _small("columns", listed(columns, 2))
    if remarks := ["possibly"] * asset.possible + ["reads itself"] * asset.reads_itself:
        yield _small("above", ", ".join(remarks))
    if asset.cause:
        rank, cause = asset.cause
        yield _small("alarm", f"Cause {rank}: {cause.what}")
        evidence = wrap(plain(cause.evidence[:300]), _SMALL_CELLS, max_lines=3, placeholder=" …")
        yield from (_small("evidence", line) for line in evidence)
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


def _size(lines: list[BoxLine]) -> tuple[int, int]:
    widest = max(
        cell_len(line.text) * (_NAME_CELL if line.style == "name" else _SMALL_CELL)
        for line in lines
    )
    return max(_NARROWEST, 2 * round(widest / 2 + _PADDING)), 20 + _LINE * len(lines)
