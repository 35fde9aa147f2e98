"""Facts under headings, cut to a size that a model can read and saying so where they are."""

from collections.abc import Sequence

from cognee_iceberg.model import Value
from cognee_iceberg.text import clipped, plain

_LONGEST_LINE = 4_000


class Section(Value, frozen=True):
    heading: str
    lines: Sequence[str]
    total: int | None = None
    """How many lines there are to be had, if more than were fetched."""


def fitted(sections: Sequence[Section], characters: int) -> tuple[list[str], list[str]]:
    """Each section as text, and the headings of those that were cut.

    Sections have equal shares, and what a short one leaves goes to the longer ones.
    """
    texts, cut = dict[int, str](), []
    by_size = sorted(enumerate(sections), key=lambda pair: sum(map(len, pair[1].lines)))
    for done, (at, section) in enumerate(by_size):
        heading = f"## {clipped(plain(section.heading), _LONGEST_LINE)}"
        room = characters // (len(sections) - done) - len(heading)
        lines = []
        for line in section.lines:
            lines.append(clipped(plain(line), _LONGEST_LINE))
            room -= len(lines[-1]) + 1
            if room < 0:
                lines.pop()
                break
        total = section.total or len(section.lines)
        if len(lines) < total:
            lines.append(f"(Cut: these are only the first {len(lines):,} of {total:,}.)")
            cut.append(plain(section.heading))
        texts[at] = "\n".join([heading, *(lines or ["None."])])
        characters -= len(texts[at])
    return [texts[at] for at in sorted(texts)], cut
