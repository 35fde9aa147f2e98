"""A table's name, from the path of its folder."""

import re
from collections import Counter
from collections.abc import Collection

from cognee_iceberg.model import Identifier

FolderPath = tuple[str, ...]
"""The folders that lead from the warehouse's root to one beneath it."""

_UNIQUE_SUFFIX = re.compile(r"(?<=.)-[0-9a-f]{32}$")
"""Trino and Athena add this to a table's folder."""


def namespace_of(path: FolderPath, root: str) -> Identifier:
    """Hive's layout calls a namespace's folder `NAME.db`. Such a root is a namespace itself."""
    parts = (root, *path) if root.endswith(".db") or not path else path
    return tuple(_valid(part.removesuffix(".db") or part) for part in parts if part)


def table_of(path: FolderPath, root: str) -> Identifier:
    """A table that lies directly in the root takes the root's name as its namespace."""
    return (*namespace_of(path[:-1], root), _valid(_UNIQUE_SUFFIX.sub("", path[-1])))


def name_tables(paths: Collection[FolderPath], root: str) -> dict[FolderPath, Identifier]:
    """Tables whose names would be the same are named by their folders, letter for letter."""
    names = {path: table_of(path, root) for path in paths}
    while True:
        claims = Counter(names.values())
        literal = {path: tuple(map(_valid, path)) for path in paths if claims[names[path]] > 1}
        if literal.items() <= names.items():
            return names
        names |= literal


def _valid(name: str) -> str:
    """A local folder's name may hold bytes that are not UTF-8."""
    return name.encode(errors="backslashreplace").decode()
