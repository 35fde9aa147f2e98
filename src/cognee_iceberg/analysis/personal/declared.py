"""What a table's authors say about personal data, in column comments and table properties."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from cognee_iceberg.analysis.personal.vocabulary import CATEGORIES
from cognee_iceberg.model import Value

_TAG = r"(?:pii|phi|personal[ _-]data|personally identifiable(?: information)?)"
_NO = r"(?:false|no|none|off|0)"

_COLUMN_PREFIX = r"^columns?\."

_IN_DOC = re.compile(
    rf"(?P<denied>\b(?:not?|non|never|without|free of|stripped of)[ _-]"
    r"(?:(?:contains?|holds?|considered|any|an?) ){0,2})?"
    rf"(?<![^\W_]){_TAG}(?:(?:/| or ){_TAG})?(?![^\W_])"
    rf"(?:(?P<free>[ -]free|(?: is| was)? (?:removed|stripped|redacted))| ?[:=] ?(?P<value>\w+))?",
    re.IGNORECASE,
)
_IN_KEY = re.compile(
    r"(?:(?P<before>.+)\.)?(?:(?:contains|has|is)[_-])?(?:pii|phi|personal[_-]data)"
    r"(?:[._-](?:columns|fields)|\.(?:columns?\.)?(?P<after>.+))?",
    re.IGNORECASE,
)
_LABEL_KEY = re.compile(
    r"(?:(?P<before>.+)[._-])?(?:classification|sensitivity|tags?)", re.IGNORECASE
)
# What follows `pii.` in a property about the table: `pii.reviewed = true`, `pii.type = email`.
_SETTING = re.compile(r"(?:ed|present|type|category|kind|class)$|^(?:contains|has|is|auto)[._-]")
_KEY_HINTS = re.compile(r"pii|phi|personal|classification|sensitivity|tag", re.IGNORECASE)


class Declaration(Value, frozen=True):
    personal: bool
    where: str
    category: str | None = None


@lru_cache(maxsize=1 << 14)
def in_doc(doc: str, where: str = "its comment") -> Declaration | None:
    """`[PII]`, `pii: email` or `not personal data`. One mention that is not denied is enough."""
    lower = doc.lower()
    if "pii" not in lower and "PHI" not in doc and "personal" not in lower:
        return None
    # Such a column is a flag or count about personal data, and holds none itself.
    if lower.startswith(("whether", "true if", "indicates", "number of")):
        return None
    found = None
    for tag in _IN_DOC.finditer(doc):
        value = (tag["value"] or "").lower()
        if not (tag["denied"] or tag["free"] or re.fullmatch(_NO, value)):
            return Declaration(True, where, value or None)
        found = Declaration(False, where)
    return found


def in_properties(
    properties: Mapping[str, str], columns: Mapping[str, int]
) -> Iterator[tuple[int | None, Declaration]]:
    """Each declaration with its field id, or None for the table. `columns` is in lower case."""
    for key, value in sorted(properties.items()):
        where, text = f"the property {key}", value.strip().lower()
        if tagged := _IN_KEY.fullmatch(key):
            denied = bool(re.fullmatch(_NO, text))
            declaration = Declaration(not denied, where, text)
            column = _column(tagged["after"] or tagged["before"], columns)
            listed = [columns[name] for name in _items(text) if name in columns]
            if column is not None:
                yield column, declaration
            elif listed:
                yield from ((field, Declaration(True, where)) for field in listed)
            # What follows the tag is then a dropped column or a setting, such as `pii.reviewed`.
            elif not tagged["after"] and text and not key.lower().startswith("column"):
                yield None, declaration
        elif (labelled := _LABEL_KEY.fullmatch(key)) and (label := in_doc(value, where)):
            column = _column(labelled["before"], columns)
            if column is not None or not key.startswith("column"):
                yield column, label


def named_columns(key: str, value: str) -> tuple[list[str], bool]:
    """The names that a property declares, in lower case, and whether they are surely columns."""
    tagged = _IN_KEY.fullmatch(key) or (in_doc(value) and _LABEL_KEY.fullmatch(key))
    if not tagged:
        return [], False
    if key.lower().endswith(("columns", "fields")):
        return [
            name for name in _items(value.lower()) if name and not re.fullmatch(_NO, name)
        ], True
    after = (tagged.groupdict().get("after") or "").lower()
    name = re.sub(_COLUMN_PREFIX, "", after or (tagged["before"] or "").lower())
    protects = after and value.strip().lower() in (*CATEGORIES, "true", "yes")
    sure = "column" in key.lower() or bool(protects and not _SETTING.search(after))
    return [name] if name else [], sure


@lru_cache(maxsize=1 << 12)
def may_declare(key: str) -> bool:
    return bool(_KEY_HINTS.search(key))


def _column(text: str | None, columns: Mapping[str, int]) -> int | None:
    name = (text or "").lower()
    return columns.get(name, columns.get(re.sub(_COLUMN_PREFIX, "", name)))


def _items(text: str) -> list[str]:
    return [item.strip(" \"'") for item in re.split(r"[,;]", text.strip("[]"))]
