"""Which file in a table's `metadata/` folder is current, when no catalog says so."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from cognee_iceberg.model import Value

_NAME = re.compile(r"(?:v(\d+)|(\d+)-[^.]+|[^.]+)(?:\.gz)?\.metadata\.json(?:\.gz)?")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\.")
_UNNUMBERED = -1
_MOST_CANDIDATES = 16


class Candidates(Value, frozen=True):
    """The files that may be current. Of several, the one with the latest update time is."""

    names: tuple[str, ...]
    """The first has the highest number."""
    stamps: tuple[object, ...]
    """A table that is dropped and created again can reuse a file's name, but not its stamp."""

    @property
    def hadoop_version(self) -> int | None:
        """Hadoop tables commit by creating `vN.metadata.json`, so their choice is certain."""
        found = len(self.names) == 1 and _NAME.fullmatch(self.names[0])
        return int(found[1]) if found and found[1] else None


def candidates(
    files: Iterable[str], stamp: Callable[[str], tuple[float, int]]
) -> Candidates | None:
    """The last file of each run of numbers. `stamp` gives a file's time and size.

    There is one run, unless a commit failed or a dropped table left its files to a new one.
    """
    by_number = defaultdict(list)
    for name in files:
        if ".metadata.json" in name and (found := _NAME.fullmatch(name)):
            number = None if _UUID.match(name) else found[1] or found[2]
            by_number[int(number) if number else _UNNUMBERED].append(name)
    if len(by_number) > 1:
        by_number.pop(_UNNUMBERED, None)  # Hadoop's temporary files.
    if not by_number:
        return None
    highest = max(by_number)
    ends = [
        (number == highest, stamp(name), name)
        for number, names in by_number.items()
        if len(names) > len(by_number.get(number + 1, ()))
        for name in names
    ]
    _, stamps, names = zip(*sorted(ends, reverse=True)[:_MOST_CANDIDATES], strict=True)
    return Candidates(names, stamps)
