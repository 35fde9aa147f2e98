"""What a node's authors say of it: descriptions, its owner, and where personal data is.

`meta` may hold anything, credentials included, so nothing of it is kept but these.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from cognee_iceberg.analysis.personal import declared
from cognee_iceberg.analysis.personal.declared import Declaration
from cognee_iceberg.analysis.personal.imported import declared_flags
from cognee_iceberg.jobs.dbt.artifacts import DbtNode, DocumentedColumn, NodeConfig
from cognee_iceberg.metadata.masking import mask_text, mask_value
from cognee_iceberg.model.facts import Described, Fact, Owned
from cognee_iceberg.model.owners import is_owner_key, owner_in
from cognee_iceberg.text import clipped

_LONGEST_DESCRIPTION, _LONGEST_OWNER = 10_000, 300
_DEEPEST_META = 4
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DETAIL = re.compile(
    r"(?<=pii|phi|ata)[._-](?:type|category|kind|class|level|flag|enabled|data)$", re.IGNORECASE
)
"""`pii_type: email` says what `pii: email` says."""


def documented_facts(
    node: DbtNode, groups: Mapping[str, DbtNode], columns: Sequence[str] = ()
) -> Iterator[tuple[str, Fact]]:
    """Each with its column, which is empty for the node itself. `columns` is from catalog.json."""
    documented = {name.strip('"`'): column for name, column in (node.columns or {}).items()}
    docs = {name: _masked(column.description or "") for name, column in documented.items()}
    for name, text in (("", _masked(node.description or "")), *docs.items()):
        if text:
            yield name, Described(text)
    if owner := _owner(node, groups):
        yield "", Owned(clipped(mask_value("owner", owner), _LONGEST_OWNER))
    names = {name.lower(): name for name in (*columns, *documented)}
    if declarations := _declarations(node, documented, docs, list(names.values())):
        yield from declared_flags(declarations, {n: docs.get(n, "") for n in names.values()})


@lru_cache(maxsize=1 << 14)
def _masked(description: str) -> str:
    return clipped(mask_text(description.strip()), _LONGEST_DESCRIPTION)


def _meta(part: DbtNode | DocumentedColumn) -> dict[str, Any]:
    """Since dbt 1.10 `meta` belongs under `config`, and some versions fill only one of the two."""
    return (part.meta or {}) | ((part.config and part.config.meta) or {})


def _owner(node: DbtNode, groups: Mapping[str, DbtNode]) -> str | None:
    if stated := _who(node.owner):
        return stated
    for meta in (_meta(node), node.source_meta or {}):
        if named := owner_in({key: _who(meta[key]) for key in meta if is_owner_key(key)}):
            return named
    group = groups.get(node.group or node.config.group or "")
    return (_who(group.owner) or group.name) if group else None


def _who(owner: object) -> str:
    """A name, a list of names, or `{name, email}`."""
    match owner:
        case str():
            return owner.strip()
        case list():
            return ", ".join(filter(None, map(_who, owner)))
        case dict():
            return next(filter(None, (_who(owner.get(k)) for k in ("name", "team", "email"))), "")
    return ""


def _declarations(
    node: DbtNode,
    documented: Mapping[str, DocumentedColumn],
    docs: Mapping[str, str],
    names: list[str],
) -> dict[str, Declaration]:
    """By column, or under the empty name for the whole table."""
    found: dict[str, Declaration] = {}

    def note(column: str, declaration: Declaration) -> None:
        if column not in found or (declaration.personal and not found[column].personal):
            found[column] = declaration

    positions = {name.lower(): position for position, name in enumerate(names)}
    labels = (node.source_meta or {}) | _meta(node) | {"": node.config.databricks_tags}
    for position, declaration in _declared(labels, [node.tags, node.config.tags], positions):
        note("" if position is None else names[position], declaration)
    for name, column in documented.items():
        config = column.config or NodeConfig()
        tags = [column.tags, config.tags, column.policy_tags]
        if column.meta or config.meta or column.databricks_tags or any(tags):
            for _, declaration in _declared(_meta(column) | {"": column.databricks_tags}, tags, {}):
                note(name, declaration)
        if name not in found and (said := declared.in_doc(docs[name], "its description in dbt")):
            note(name, said)
    return found


def _declared(
    meta: Mapping[str, Any], tags: list[Any], columns: Mapping[str, int]
) -> Iterator[tuple[int | None, Declaration]]:
    """Meta and tags are read as the table properties that they resemble."""
    for key, values in _flattened({**meta, "dbt.tags": tags}):
        if not declared.may_declare(key):
            continue
        where = "a tag in dbt" if key == "dbt.tags" else f"{mask_text(key)} in dbt's meta"
        spelling = _DETAIL.sub("", _CAMEL_CASE.sub("_", key))
        for value in values:
            if spelling.lower().endswith(("tag", "tags")):  # `pii_free`, `phi`, `PII.None`
                value = value.upper().replace("_", " ").replace(".", ":")
            for position, said in declared.in_properties({spelling: value}, columns):
                # A list of columns that names none of ours says nothing about the others.
                if position is not None or not spelling.lower().endswith(("columns", "fields")):
                    yield position, Declaration(said.personal, where, said.category)


def _flattened(
    meta: Mapping[str, Any], path: Sequence[str] = ()
) -> Iterator[tuple[str, list[str]]]:
    for key, value in meta.items():
        here = [*path, key] if key else path
        if not isinstance(value, dict):
            yield ".".join(here), list(_scalars([value]))
        elif len(here) < _DEEPEST_META:
            yield from _flattened(value, here)


def _scalars(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, list):
            yield from _scalars(value)
        elif isinstance(value, str | int):
            yield str(value)
