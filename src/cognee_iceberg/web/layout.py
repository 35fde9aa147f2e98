"""Places boxes in layers and routes the arrows between them, with Graphviz's `dot`."""

from functools import lru_cache
from itertools import chain
from threading import Lock
from typing import NamedTuple

_POINTS_PER_INCH, _MARGIN, _LEAD_IN = 72, 14, 10
# Bounded passes keep a dense graph quick, at the price of a few more crossings.
_SETTINGS = (
    "rankdir=LR; ranksep=.7; nodesep=.3; mclimit=.3; nslimit=2;"
    'node [shape=box fixedsize=true label=""]; edge [dir=none tailport=e headport=w];'
)
_GRAPHVIZ = Lock()
"""It keeps its state in globals."""


Pair = tuple[int, int]


class GraphLayout(NamedTuple):
    width: int
    height: int
    corners: list[Pair]
    """The top left of each box."""
    paths: dict[Pair, str]
    """For each arrow, an SVG path."""


@lru_cache(maxsize=256)
def lay_out(
    width: int, heights: tuple[int, ...], arrows: tuple[Pair, ...], straight: tuple[Pair, ...] = ()
) -> GraphLayout:
    """Arrows run left to right, except where they close a loop. `straight` ones bend least."""
    centres, curves = _dot(width, heights, arrows, straight)
    corners = [(x - width // 2, y - h // 2) for (x, y), h in zip(centres, heights, strict=True)]
    for tail, head in arrows:
        (x1, y1), (x2, y2) = centres[tail], centres[head]
        # Nothing lies between neighbouring layers, and there dot's own curves would braid.
        if width < x2 - x1 < 2 * width:
            x1, middle, x2 = x1 + width // 2, (x1 + x2) // 2, x2 - width // 2
            curves[tail, head] = [(x1, y1), (middle, y1), (middle - _LEAD_IN, y2), (x2, y2)]
    far_corners = ((x + width, y + h) for (x, y), h in zip(corners, heights, strict=True))
    xs, ys = zip(*corners, *far_corners, *chain(*curves.values()), strict=True)
    left, top = min(xs) - _MARGIN, min(ys) - _MARGIN

    def path(curve: list[Pair]) -> str:
        first, *rest = (f"{x - left},{y - top}" for x, y in curve)
        return f"M{first} C{' '.join(rest)}"

    return GraphLayout(
        max(xs) + _MARGIN - left,
        max(ys) + _MARGIN - top,
        [(x - left, y - top) for x, y in corners],
        {ends: path(curve) for ends, curve in curves.items()},
    )


def _dot(
    width: int, heights: tuple[int, ...], arrows: tuple[Pair, ...], straight: tuple[Pair, ...]
) -> tuple[list[Pair], dict[Pair, list[Pair]]]:
    """Each box's centre, and each arrow's Bézier points. Only numbers reach Graphviz."""
    from pygraphviz import AGraph

    boxes = "".join(
        f"{number} [width={width / _POINTS_PER_INCH:.4f} height={height / _POINTS_PER_INCH:.4f}];"
        for number, height in enumerate(heights)
    )
    edges = "".join(f"{a} -> {b} [weight={50 if (a, b) in straight else 1}];" for a, b in arrows)
    source = f"digraph {{ {_SETTINGS} {boxes} {edges} }}"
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
    return [centres[number] for number in range(len(heights))], curves


def _points(inches: list[str]) -> list[Pair]:
    """Graphviz's y grows upwards, and SVG's downwards."""
    numbers = [round(float(text) * _POINTS_PER_INCH) for text in inches]
    return [(x, -y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
