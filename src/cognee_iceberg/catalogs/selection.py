"""Which tables a run looks at."""

import re
from collections.abc import Collection, Iterable
from fnmatch import translate
from itertools import accumulate
from typing import TypeVar, cast

from cognee_iceberg.errors import InputError
from cognee_iceberg.model import Identifier, dotted, quote
from cognee_iceberg.model.names import fold_case

T = TypeVar("T")


class Selection:
    """Shell-style patterns on dotted names, case-sensitive. An exclusion beats an inclusion.

    A pattern that matches a namespace takes everything beneath it.
    """

    def __init__(self, include: Iterable[str] = (), exclude: Iterable[str] = ()) -> None:
        self.include, self.exclude = several(include), several(exclude)
        self._included, self._excluded = _any_of(self.include), _any_of(self.exclude)
        self._excluded_contents = _any_of(
            pattern for pattern in self.exclude if pattern.endswith("*")
        )

    def admits(self, identifier: Identifier) -> bool:
        """Whether this table, view or namespace is selected."""
        if self.exclude and _covers(self._excluded, identifier):
            return False
        return not self.include or _covers(self._included, identifier)

    def enters(self, namespace: Identifier) -> bool:
        """Whether anything in or below this namespace could be selected."""
        inside = dotted(namespace) + "."
        if _covers(self._excluded, namespace) or self._excluded_contents.match(inside):
            return False
        return self.admits(namespace) or any(
            _may_match_under(each, inside) for each in self.include
        )

    def unmatched(self, names: Collection[Identifier]) -> list[str]:
        """The include patterns that match no name. Raises if one is only in the wrong case."""
        unused = [
            p for p in (*self.include, *self.exclude) if not any(map(Selection(p).admits, names))
        ]
        for pattern in unused:
            folded = Selection(pattern.casefold())
            for name in names:
                if folded.admits(fold_case(name)):
                    raise InputError(
                        f"The pattern {pattern!r} matches nothing, but {dotted(name)} differs "
                        "only in letter case. Patterns are case-sensitive."
                    )
        return [pattern for pattern in unused if pattern in self.include]


def several(values: Iterable[T]) -> tuple[T, ...]:
    """As a tuple. A single string is one value."""
    return cast("tuple[T]", (values,)) if isinstance(values, str) else tuple(values)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    # A name always matches itself, even one with brackets in it.
    choices = [rf"{translate(pattern)}|{re.escape(pattern)}\Z" for pattern in patterns]
    return re.compile("|".join(choices) or "(?!)")


def _covers(patterns: re.Pattern[str], identifier: Identifier) -> bool:
    return any(map(patterns.match, accumulate(map(quote, identifier), "{}.{}".format)))


def _may_match_under(pattern: str, inside: str) -> bool:
    literal, *wild = re.split(r"[*?\[]", pattern, maxsplit=1)
    return literal.startswith(inside) or (bool(wild) and inside.startswith(literal))
