"""Facts under headings, and the one packer that fits lines of them to a budget."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from cognee_iceberg.model import Column, Value
from cognee_iceberg.text import abridged, plain

OVERVIEW = "Overview"
"""The title of a first section that needs no heading."""

_SHORTEST_PIECE = 16


class Item(Value, frozen=True):
    """One fact, which reads `label (traits): text`. Any of it may be a catalog's own text."""

    label: str
    text: str = ""
    traits: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    """The table's columns that it is about."""


class Section(Value, frozen=True):
    title: str
    items: Sequence[Item]
    total: int | None = None
    """How many items there are to be had, if more than these."""
    separator: str = ": "
    activity: bool = False
    """Whether a data commit can change it."""

    def line(self, item: Item) -> str:
        traits = f" ({', '.join(item.traits)})" if item.traits else ""
        return plain(self.separator.join(filter(None, (item.label + traits, item.text))))

    def lines(self) -> list[str]:
        return abridged(list(map(self.line, self.items)), len(self.items), self.total)


class SectionedAnswer(Value, frozen=True, kw_only=True):
    """An answer that is no list. The command line and MCP print any of them in the same way."""

    catalog: str
    """Empty if it is about no one catalog."""
    unverified: str | None
    synced_at: datetime | None

    def title(self) -> str:
        raise NotImplementedError

    def sections(self) -> list[Section]:
        raise NotImplementedError


class Budget(NamedTuple):
    """How much one page may hold, in the units that `measure` counts."""

    size: float = math.inf
    measure: Callable[[str], int] = len

    def cost(self, line: str) -> int:
        return self.measure(f"{line}\n")

    def less(self, heading: str) -> "Budget":
        return Budget(self.size - self.cost(heading), self.measure)

    def pages(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """The lines, in order, on as few pages as hold them. One too long is alone on its page."""
        page: list[str] = []
        used = 0
        for line in lines:
            cost = self.cost(line)
            if page and used + cost > self.size:
                yield page
                page, used = [], 0
            page.append(line)
            used += cost
        if page:
            yield page

    def first_page(self, lines: Iterable[str]) -> list[str]:
        return next(self.pages(lines), [])

    def split(self, text: str, frame: Callable[[str], str] = str) -> Iterator[str]:
        """Text in its frame, halved at a space until each line fits or halving cannot help."""
        line = frame(text)
        if self.cost(line) <= self.size or self.cost(frame(text[:_SHORTEST_PIECE])) > self.size:
            yield line
            return
        middle = len(text) // 2
        cut = text.rfind(" ", middle // 2, middle) + 1 or middle
        yield from self.split(text[:cut], frame)
        yield from self.split(text[cut:], frame)

    def share(self, groups: Sequence[Sequence[str]]) -> list[list[str]]:
        """The first lines of each group. What a short one leaves goes to the longer ones."""
        kept: list[list[str]] = [[] for _ in groups]
        left = self.size
        by_size = sorted(range(len(groups)), key=lambda at: sum(map(len, groups[at])))
        for done, at in enumerate(by_size):
            kept[at] = Budget(left / (len(groups) - done), self.measure).first_page(groups[at])
            left -= sum(map(self.cost, kept[at]))
        return kept
