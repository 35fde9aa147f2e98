"""Which tables a run looks at."""

import re
from collections.abc import Iterable
from fnmatch import translate
from itertools import accumulate

from cognee_iceberg.model import Identifier, dotted, quote


class Selection:
    """Shell-style patterns on dotted names, case-sensitive. An exclusion beats an inclusion.

    A pattern that matches a namespace takes everything beneath it.
    """

    def __init__(self, include: Iterable[str] = (), exclude: Iterable[str] = ()) -> None:
        self.include, self.exclude = tuple(include), tuple(exclude)
        self._included, self._excluded = _any_of(self.include), _any_of(self.exclude)
        self._emptied = _any_of(pattern for pattern in self.exclude if pattern.endswith("*"))

    def admits(self, identifier: Identifier) -> bool:
        """Whether this table, view or namespace is selected."""
        if self.exclude and _covers(self._excluded, identifier):
            return False
        return not self.include or _covers(self._included, identifier)

    def enters(self, namespace: Identifier) -> bool:
        """Whether anything in or below this namespace could be selected."""
        inside = dotted(namespace) + "."
        if _covers(self._excluded, namespace) or self._emptied.match(inside):
            return False
        return self.admits(namespace) or any(_reaches(each, inside) for each in self.include)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    # A name always matches itself, even one with brackets in it.
    choices = [rf"{translate(pattern)}|{re.escape(pattern)}\Z" for pattern in patterns]
    return re.compile("|".join(choices) or "(?!)")


def _covers(patterns: re.Pattern[str], identifier: Identifier) -> bool:
    return any(map(patterns.match, accumulate(map(quote, identifier), "{}.{}".format)))


def _reaches(pattern: str, inside: str) -> bool:
    literal, *wild = re.split(r"[*?\[]", pattern, maxsplit=1)
    return literal.startswith(inside) or (bool(wild) and inside.startswith(literal))
