"""Athena's and Trino's views in Glue and Hive, rewritten as Iceberg view metadata."""

import re
from base64 import b64decode
from collections.abc import Iterator
from itertools import count

import msgspec

from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata.columns import MAX_DEPTH
from cognee_iceberg.metadata.wire import Type

PREFIXES = ("/* Presto View:", "/* Presto Materialized View:")
PLACEHOLDER_COMMENTS = ("Presto View", "Presto Materialized View")
"""The engines write these as the entry's comment."""

_ICEBERG_TYPES = {
    **dict.fromkeys(("tinyint", "smallint", "integer"), "int"),
    **dict.fromkeys(("varchar", "char"), "string"),
    "bigint": "long",
    "real": "float",
    "varbinary": "binary",
    "time": "time",
    "timestamp": "timestamp",
    "timestamp with time zone": "timestamptz",
}
_QUOTED = r'"(?:[^"]|"")*+"'
_NESTED = re.compile(r"(array|map|row)\s*\((.*)\)", re.DOTALL | re.IGNORECASE)
_FIELD = re.compile(rf"({_QUOTED}|\w++)\s++(?!with\b|(?:day|year) to\b|\()(.+)", re.DOTALL)


class _ViewColumn(msgspec.Struct):
    name: str
    type: str
    comment: str | None = None


class _Definition(msgspec.Struct, rename="camel"):
    """Trino's `ConnectorViewDefinition`."""

    original_sql: str
    columns: list[_ViewColumn]
    catalog: str | None = None
    schema: str | None = None
    comment: str | None = None
    owner: str | None = None


def as_iceberg_view(text: str, updated_ms: int) -> bytes:
    """`text` is `/* Presto View: BASE64 */`. Such a view has no UUID, and no earlier versions."""
    try:
        encoded = text.partition(":")[2].strip().removesuffix("*/")
        view = msgspec.json.decode(b64decode(encoded), type=_Definition)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise UnreadableError("its Presto view text is not a definition in base64") from None
    ids = count(1)
    fields = [
        {"id": next(ids), "name": each.name, "type": _type(each.type, ids), "doc": each.comment}
        for each in view.columns
    ]
    # Version 1 would be taken for the view's creation, and the time may be that of a later change.
    version = {"version-id": 0, "timestamp-ms": updated_ms}
    definition = {
        "schema-id": 0,
        "representations": [{"type": "sql", "sql": view.original_sql, "dialect": "trino"}],
        "default-catalog": view.catalog,
        "default-namespace": [view.schema] if view.schema else [],
    }
    # Athena's "owner" is the number of the AWS account.
    owner = None if (view.owner or "").isdecimal() else view.owner
    # Trino gives an Iceberg view these same two properties.
    properties = {"comment": view.comment, "trino.run-as-owner": owner}
    return msgspec.json.encode(
        {
            "format-version": 1,
            "schemas": [{"schema-id": 0, "fields": fields}],
            "current-version-id": 0,
            "versions": [version | definition],
            "version-log": [version],
            "properties": {key: value for key, value in properties.items() if value},
        }
    )


def _type(trino: str, ids: Iterator[int], depth: int = 0) -> Type:
    """A type that Iceberg has no other name for stays as it is written."""
    nested = depth < MAX_DEPTH and _NESTED.fullmatch(trino.strip())
    if not nested:
        return _ICEBERG_TYPES.get(re.sub(r"\(\d+\)", "", trino.strip().lower()), trino.strip())
    match nested[1].lower(), _arguments(nested[2]):
        case "array", [element]:
            inner = _type(element, ids, depth + 1)
            return {"type": "list", "element-id": next(ids), "element": inner}
        case "map", [key, value]:
            keys = {"key-id": next(ids), "key": _type(key, ids, depth + 1)}
            values = {"value-id": next(ids), "value": _type(value, ids, depth + 1)}
            return {"type": "map", **keys, **values}
        case "row", arguments:
            named = (_field(argument, position) for position, argument in enumerate(arguments))
            fields = [
                {"id": next(ids), "name": name, "type": _type(kind, ids, depth + 1)}
                for name, kind in named
            ]
            return {"type": "struct", "fields": fields}
    return trino


def _field(text: str, position: int) -> tuple[str, str]:
    """A row's field as its name and type. The name may be quoted, bare or left out."""
    if not (found := _FIELD.fullmatch(text)):
        return f"field{position}", text
    name = found[1][1:-1].replace('""', '"') if found[1].startswith('"') else found[1]
    return name, found[2]


def _arguments(text: str) -> list[str]:
    """Split at the commas that are outside quotes and brackets."""
    arguments, start, depth = [], 0, 0
    for token in re.finditer(rf"{_QUOTED}|[(),]", text):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == "," and not depth:
            arguments.append(text[start : token.start()].strip())
            start = token.end()
    return [*arguments, text[start:].strip()]
