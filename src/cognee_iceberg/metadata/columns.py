"""A schema's tree of fields to a flat list of columns."""

import msgspec

from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata import wire
from cognee_iceberg.metadata.masking import mask_text, mask_value
from cognee_iceberg.model import Column, quote

MAX_DEPTH = 128


def flatten(schema: wire.Schema) -> tuple[Column, ...]:
    columns: list[Column] = []
    keys = frozenset(schema.identifier_field_ids or ())

    def add(fields: list[wire.Field], parent: Column | None, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise _too_deep()
        prefix, parent_id = (f"{parent.name}.", parent.id) if parent else ("", None)
        slot = parent is not None and parent.shape != "struct"
        for field in fields:
            kind = field.type
            column = Column(
                field.id,
                prefix + quote(field.name),
                kind if isinstance(kind, str) else _spell(kind, depth),
                field.required,
                mask_text(field.doc) if field.doc else None,
                None if field.write_default is None else _literal(field, field.write_default),
                None if field.initial_default is None else _literal(field, field.initial_default),
                field.id in keys,
                parent_id,
                slot,
            )
            columns.append(column)
            if not isinstance(kind, str):
                add(_children(kind), column, depth + 1)

    add(wire.decode_fields(schema.fields), None, 0)
    if len({column.id for column in columns}) < len(columns):
        raise UnreadableError("its schema gives two fields the same id")
    return tuple(columns)


def _children(kind: dict[str, object]) -> list[wire.Field]:
    match kind.get("type"):
        case "struct":
            return msgspec.convert(kind, wire.StructType).fields
        case "list":
            a = msgspec.convert(kind, wire.ListType)
            return [wire.Field(a.element_id, "element", a.element, a.element_required)]
        case "map":
            m = msgspec.convert(kind, wire.MapType)
            return [
                wire.Field(m.key_id, "key", m.key, required=True),
                wire.Field(m.value_id, "value", m.value, m.value_required),
            ]
    return []


def _spell(kind: wire.Type, depth: int) -> str:
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(kind, str):
        return kind
    match kind.get("type"):
        case "struct":
            return "struct"
        case "list" | "map" as shape:
            return f"{shape}<{', '.join(_spell(c.type, depth + 1) for c in _children(kind))}>"
    return mask_text(msgspec.json.encode(kind).decode())


def _literal(field: wire.Field, value: object) -> str:
    return mask_default(field.name, msgspec.json.encode(value).decode())


def mask_default(column: str, literal: str) -> str:
    """A column's default, given as JSON. The column's name is its key."""
    if literal.startswith('"'):
        return msgspec.json.encode(mask_value(column, msgspec.json.decode(literal))).decode()
    return mask_text(literal)


def _too_deep() -> UnreadableError:
    return UnreadableError(f"its types nest deeper than the limit of {MAX_DEPTH} levels")
