"""Names of tables and columns: a tuple of parts inside, dotted text outside."""

import re
from collections.abc import Iterable

from cognee_iceberg.errors import InputError

Identifier = tuple[str, ...]

_PART = r"`((?:[^`]|``)*+)`|([^.`]++)"
_NAME = re.compile(rf"(?:{_PART})(?:\.(?:{_PART}))*+")


def quote(part: str) -> str:
    """One part of a name, in backticks where it could be misread without them."""
    if part and "." not in part and "`" not in part:
        return part
    return "`" + part.replace("`", "``") + "`"


def dotted(parts: Iterable[str]) -> str:
    """The name of an identifier. Different identifiers never share one."""
    return ".".join(map(quote, parts))


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def split(name: str) -> Identifier:
    """The inverse of `dotted`."""
    if "`" not in name and all(parts := name.split(".")):
        return tuple(parts)
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} is not a name. Join the parts with dots, "
            "and put backticks around a part that contains one."
        )
    return tuple(plain or quoted.replace("``", "`") for quoted, plain in re.findall(_PART, name))


def ancestors(path: str) -> list[str]:
    """The columns that hold a nested one: `a` and `a.b` for `a.b.c`."""
    parts = split(path)
    return [dotted(parts[:length]) for length in range(1, len(parts))]


def fold_case(parts: Iterable[str]) -> Identifier:
    return tuple(part.casefold() for part in parts)
