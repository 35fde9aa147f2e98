"""The little that join inference keeps of a table: its possible keys and which is its own."""

import re
from functools import lru_cache

from cognee_iceberg.analysis.joins.naming import (
    SURROGATES,
    KeyColumn,
    field,
    is_link,
    name_similarity,
    noun,
)
from cognee_iceberg.model import Column, Identifier, Table, Value
from cognee_iceberg.words import Words

_NAME = r"[\w$]{1,128}(?:\.[\w$]{1,128}){0,8}"
_REFERENCE = re.compile(
    r"(?:\b(?:foreign[ _]key|fk|references|reference to|refers|joins?|links?|points)\b[: ]*|->|→)"
    r"(?: ?(?:to|into|on|with|of|the|table|referencing|references)\b)*"
    rf" ?(?P<name>{_NAME})(?: ?\((?P<column>\w+)\))?"
    rf"|\b(?:in|from|to) the (?P<table>{_NAME}) table",
    re.IGNORECASE,
)
_CUES = ("key", "fk", "refer", "join", "link", "points", "table", "->", "→")
_PRIMARY = re.compile(r"(?:^|\. )(?:the )?(?:primary key|pk)\b", re.IGNORECASE)


class Mention(Value, frozen=True):
    """A comment's claim that its column refers to a table, or to a column of one."""

    parts: Identifier
    explicit: bool


class Profile(Value, frozen=True):
    name: str
    namespace: Identifier
    noun: Words
    is_view: bool
    fields: tuple[KeyColumn, ...]
    key: KeyColumn | None
    """The one column that identifies a row, declared or guessed."""
    declared: tuple[KeyColumn, ...]
    """The identifier fields."""
    ownership: float
    """How well the key's name names the table. A bare `id` does so in full."""
    substance: int
    """How many of its columns describe something. A table that only links others has none."""
    mentions: dict[str, Mention] | None

    @property
    def claim(self) -> tuple[float, bool, int]:
        """Orders the tables that share a key by how likely each is to be its home."""
        return self.ownership, bool(self.declared), self.substance

    def having(self, *spellings: str) -> KeyColumn | None:
        return next((found for found in self.fields if found.spelling in spellings), None)


def profile(table: Table) -> Profile:
    columns = table.columns
    prefixed = _share_a_prefix(columns)
    fields, declared, described, mentions = [], [], [], {}
    for column in columns:
        if column.slot or not (found := field(column.name, column.type, prefixed)):
            continue
        fields.append(found)
        if column.identifier:
            declared.append(found)
        if column.doc:
            is_primary, mention = _read(column.doc)
            if is_primary:
                described.append(found)
            if mention:
                mentions[column.name] = mention
    rows = noun(table.identifier[-1])
    stated = declared or described
    key = stated[0] if len(stated) == 1 else _guess_key(stated or fields, rows, bool(stated))
    ownership = 0.0 if not key else name_similarity(key.stem, rows) if key.stem else 1.0
    substance = len(columns) - sum(f.marker in SURROGATES or f is key for f in fields)
    # `product_vendors` opens with a `product_id` and a `vendor_id`, and owns neither.
    pairs = not stated and ownership <= 0.5 and _names_the_end(fields[1:2], rows)
    is_label = key and key.marker == "name" and not stated
    if pairs or (ownership < 0.8 and (is_label or is_link(rows))):
        ownership, substance = 0.0, 0
    return Profile(
        name=table.name,
        namespace=table.namespace,
        noun=rows,
        is_view=table.view is not None,
        fields=tuple(fields),
        key=key,
        declared=tuple(stated),
        ownership=ownership,
        substance=substance,
        mentions=mentions or None,
    )


def _share_a_prefix(columns: tuple[Column, ...]) -> bool:
    if len(columns) < 3:
        return False
    prefix = columns[0].name[: columns[0].name.find("_", 1, 5) + 1]
    return bool(prefix) and all(column.name.startswith(prefix) for column in columns)


def _names_the_end(fields: list[KeyColumn], rows: Words) -> bool:
    return any(each.marker in SURROGATES and each.stem[-1:] == rows[-1:] for each in fields)


def _guess_key(fields: list[KeyColumn], rows: Words, composite: bool) -> KeyColumn | None:
    if fields and fields[0].spelling == fields[0].name.lower() == "id":
        return fields[0]
    best, best_score = None, 0.0
    for position, candidate in enumerate(fields):
        if (position and not candidate.marker) or "." in candidate.name:
            continue
        if position and candidate.stem and rows and candidate.stem[0][0] != rows[0][0]:
            continue
        score = name_similarity(candidate.stem, rows) if candidate.stem else 0.9
        if candidate.marker not in SURROGATES:
            if composite and not candidate.stem:
                continue
            # `code` or `customer_name` is a key only for want of a better one.
            score *= 0.3 if position and candidate.marker == "name" else 0.6
        if position == 0 and candidate.marker and not composite:
            score += 0.35
        elif score < (0.8 if candidate.marker in SURROGATES else 0.5):
            continue
        if candidate.spelling == "id":
            score += 0.2
        if score > best_score:
            best, best_score = candidate, score
    return best


@lru_cache(maxsize=1 << 14)
def _read(doc: str) -> tuple[bool, Mention | None]:
    """Whether a comment calls its column the primary key, and what it says the column refers to."""
    text = doc[:1000].lower()
    if not any(cue in text for cue in _CUES):
        return False, None
    text = re.sub(r"[`\"'\[\]]", "", text)
    mention = None
    if found := _REFERENCE.search(text):
        parts = (found["name"] or found["table"]).split(".")
        mention = Mention((*parts, *filter(None, [found["column"]])), explicit=bool(found["name"]))
    return bool(_PRIMARY.search(text)), mention
