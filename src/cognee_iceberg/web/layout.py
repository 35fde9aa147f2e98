"""Places boxes in layers and routes the arrows between them, with Graphviz's `dot`."""

from functools import lru_cache
from threading import Lock
from typing import NamedTuple

_POINTS_PER_INCH, _MARGIN = 72, 16
# Bounded passes keep a dense graph quick, at the price of a few more crossings.
_SETTINGS = (
    "rankdir=LR; ranksep=.75; nodesep=.33; mclimit=.3; nslimit=2;"
    'node [shape=box fixedsize=true label=""]; edge [dir=none tailport=e headport=w];'
)
_GRAPHVIZ = Lock()
"""It keeps its state in globals."""


class GraphLayout(NamedTuple):
    width: int
    height: int
    corners: list[tuple[int, int]]
    """The top left of each box."""
    paths: dict[tuple[int, int], str]
    """For each arrow, an SVG path."""


@lru_cache(maxsize=256)
def lay_out(sizes: tuple[tuple[int, int], ...], arrows: tuple[tuple[int, int], ...]) -> GraphLayout:
    """Arrows run left to right, except where they close a loop. Only numbers reach Graphviz."""
    from pygraphviz import AGraph

    boxes = "".join(
        f"{number} [width={width / _POINTS_PER_INCH:.4f} height={height / _POINTS_PER_INCH:.4f}];"
        for number, (width, height) in enumerate(sizes)
    )
    source = f"digraph {{ {_SETTINGS} {boxes} {''.join(f'{a} -> {b};' for a, b in arrows)} }}"
    with _GRAPHVIZ:
        graph = AGraph(string=source)
        drawn = graph.draw(format="plain", prog="dot")
        graph.close()

    centres, curves = {}, {}
    for kind, *fields in map(str.split, drawn.decode().splitlines()):
        if kind == "node":
            [centres[int(fields[0])]] = _points(fields[1:3])
        elif kind == "edge":
            curves[int(fields[0]), int(fields[1])] = _points(fields[3 : 3 + 2 * int(fields[2])])
    extent = [point for curve in curves.values() for point in curve]
    for number, (width, height) in enumerate(sizes):
        x, y = centres[number]
        extent += (x - width // 2, y - height // 2), (x + width // 2, y + height // 2)
    xs, ys = zip(*extent, strict=True)
    left, top = min(xs) - _MARGIN, min(ys) - _MARGIN

    def path(curve: list[tuple[int, int]]) -> str:
        first, *rest = (f"{x - left},{y - top}" for x, y in curve)
        return f"M{first} C{' '.join(rest)}"

    corners = [
        (centres[number][0] - width // 2 - left, centres[number][1] - height // 2 - top)
        for number, (width, height) in enumerate(sizes)
    ]
    paths = {ends: path(curve) for ends, curve in curves.items()}
    return GraphLayout(max(xs) + _MARGIN - left, max(ys) + _MARGIN - top, corners, paths)


def _points(inches: list[str]) -> list[tuple[int, int]]:
    """Graphviz's y grows upwards, and SVG's downwards."""
    numbers = [round(float(text) * _POINTS_PER_INCH) for text in inches]
    return [(x, -y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
