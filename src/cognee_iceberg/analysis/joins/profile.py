"""What join inference needs of a table: its possible key columns and its primary key."""

import re
from collections.abc import Sequence
from functools import lru_cache

from cognee_iceberg.analysis.joins.naming import (
    SURROGATES,
    KeyColumn,
    Similarity,
    entity_name,
    is_junction,
    key_column,
    name_similarity,
)
from cognee_iceberg.model import Column, Identifier, Table, Value
from cognee_iceberg.model.names import fold_case
from cognee_iceberg.words import Words

_NAME = r"[\w$]{1,128}(?:\.[\w$]{1,128}){0,8}"
_REFERENCE = re.compile(
    r"(?:\b(?:foreign[ _]key|fk|references|reference to|refers|joins?|links?|points)\b[: ]*|->|→)"
    r"(?: ?(?:to|into|on|with|of|the|table|referencing|references)\b)*"
    rf" ?(?P<name>{_NAME})(?: ?\((?P<column>\w+)\))?"
    rf"|\b(?:in|from|to) the (?P<table>{_NAME}) table",
    re.IGNORECASE,
)
_KEYWORDS = ("key", "fk", "refer", "join", "link", "points", "table", "->", "→")
_PRIMARY = re.compile(r"(?:^|\. )(?:the )?(?:primary key|pk)\b", re.IGNORECASE)


class KeyScore:
    """Adjusts a column's `Similarity` to its table's name when the primary key is guessed."""

    NO_STEM = 0.9  # The similarity of a plain `uuid` or `code`.
    NATURAL_KEY_FACTOR = 0.6
    NAME_FACTOR = 0.3  # For a `name` that is not the first column.
    FIRST_COLUMN_BONUS = 0.35
    PLAIN_ID_BONUS = 0.2
    MIN_SURROGATE = 0.8  # Unless it is the first column.
    MIN_NATURAL = 0.5


class Mention(Value, frozen=True):
    """The table or column that a column's comment refers to."""

    parts: Identifier
    explicit: bool


class Profile(Value, frozen=True):
    id: int
    name: str
    namespace: Identifier
    entity: Words
    is_view: bool
    fields: tuple[KeyColumn, ...]
    key: KeyColumn | None
    """The one column that identifies a row, declared or guessed."""
    declared: tuple[KeyColumn, ...]
    """The identifier fields, or else a key that an import or the comments declare."""
    ownership: float
    """The `Similarity` of the key's name to the table's. It is 1 for a plain `id`."""
    attributes: int
    """How many of its columns are not keys. A junction table has none."""
    mentions: dict[str, Mention] | None

    @property
    def owner_rank(self) -> tuple[float, bool, int]:
        """Among tables with the same key, the highest is the one that the others refer to."""
        return self.ownership, bool(self.declared), self.attributes

    def column_named(self, *names: str) -> KeyColumn | None:
        for found in self.fields:
            if found.normalized in names:
                return found
        return None


def profile(id: int, table: Table, unique_keys: Sequence[Identifier] = ()) -> Profile:
    columns = table.columns
    prefixed = _share_a_prefix(columns)
    fields, declared, described, mentions = [], [], [], {}
    for column in columns:
        if column.slot or not (found := key_column(column.name, column.type, prefixed)):
            continue
        fields.append(found)
        if column.identifier:
            declared.append(found)
        if column.doc:
            is_primary, mention = _parse_comment(column.doc)
            if is_primary:
                described.append(found)
            if mention:
                mentions[column.name] = mention
    entity = entity_name(table.identifier[-1])
    stated = declared or _main_key(unique_keys, fields, entity) or described
    key = stated[0] if len(stated) == 1 else _guess_key(stated or fields, entity, bool(stated))
    ownership = 0.0
    if key:
        ownership = name_similarity(key.stem, entity) if key.stem else Similarity.EXACT
    attributes = len(columns) - len([f for f in fields if f.suffix in SURROGATES or f is key])
    # `product_vendors` starts with `product_id` and `vendor_id`, and both are foreign keys.
    is_pair = (
        not stated and ownership <= Similarity.PARTIAL and _refers_to_last_word(fields[1:2], entity)
    )
    is_label = key and key.suffix == "name" and not stated
    if is_pair or (ownership < Similarity.ABBREVIATION and (is_label or is_junction(entity))):
        ownership, attributes = 0.0, 0
    return Profile(
        id=id,
        name=table.name,
        namespace=table.namespace,
        entity=entity,
        is_view=table.view is not None,
        fields=tuple(fields),
        key=key,
        declared=tuple(stated),
        ownership=ownership,
        attributes=attributes,
        mentions=mentions or None,
    )


def _main_key(
    keys: Sequence[Identifier], fields: list[KeyColumn], entity: Words
) -> list[KeyColumn]:
    """Of a table's unique keys, the one that others refer to: `customer_id` before `email`."""
    if not keys:
        return []
    named = {field.name.casefold(): field for field in fields}
    found = [[named[name] for name in key] for key in map(fold_case, keys) if {*key} <= {*named}]
    guess = _guess_key(fields, entity, False)
    return min(
        found,
        key=lambda key: (key != [guess], len(key), key[0].suffix not in SURROGATES),
        default=[],
    )


def _share_a_prefix(columns: tuple[Column, ...]) -> bool:
    if len(columns) < 3:
        return False
    prefix = columns[0].name[: columns[0].name.find("_", 1, 5) + 1]
    return bool(prefix) and all(column.name.startswith(prefix) for column in columns)


def _refers_to_last_word(fields: list[KeyColumn], entity: Words) -> bool:
    return any(each.suffix in SURROGATES and each.stem[-1:] == entity[-1:] for each in fields)


def _guess_key(fields: list[KeyColumn], entity: Words, composite: bool) -> KeyColumn | None:
    if fields and fields[0].normalized == fields[0].name.lower() == "id":
        return fields[0]
    best, best_score = None, 0.0
    for position, candidate in enumerate(fields):
        if (position and not candidate.suffix) or "." in candidate.name:
            continue
        if position and candidate.stem and entity and candidate.stem[0][0] != entity[0][0]:
            continue
        score = name_similarity(candidate.stem, entity) if candidate.stem else KeyScore.NO_STEM
        is_surrogate = candidate.suffix in SURROGATES
        if not is_surrogate:
            if composite and not candidate.stem:
                continue
            # `code` or `customer_name` is the key only if there is no surrogate key.
            is_name = position and candidate.suffix == "name"
            score *= KeyScore.NAME_FACTOR if is_name else KeyScore.NATURAL_KEY_FACTOR
        if position == 0 and candidate.suffix and not composite:
            score += KeyScore.FIRST_COLUMN_BONUS
        elif score < (KeyScore.MIN_SURROGATE if is_surrogate else KeyScore.MIN_NATURAL):
            continue
        if candidate.normalized == "id":
            score += KeyScore.PLAIN_ID_BONUS
        if score > best_score:
            best, best_score = candidate, score
    return best


@lru_cache(maxsize=1 << 14)
def _parse_comment(doc: str) -> tuple[bool, Mention | None]:
    """Whether a comment calls its column the primary key, and what it says the column refers to."""
    text = doc[:1000].lower()
    if not any(keyword in text for keyword in _KEYWORDS):
        return False, None
    text = re.sub(r"[`\"'\[\]]", "", text)
    mention = None
    if found := _REFERENCE.search(text):
        parts = (found["name"] or found["table"]).split(".")
        mention = Mention((*parts, *filter(None, [found["column"]])), explicit=bool(found["name"]))
    return bool(_PRIMARY.search(text)), mention
