"""Naming conventions for keys and tables, and how similar two names are."""

import re
from functools import lru_cache
from typing import Literal

from cognee_iceberg.model import Value, split
from cognee_iceberg.words import Words, singular_words, vocabulary

Family = Literal["integer", "text", "time", "other"]

SURROGATES = vocabulary("id key sk uuid guid uid identifier")
KEY_SUFFIXES = SURROGATES | vocabulary("code cd number num nbr no nr name")
"""The endings that mark a column as a key, such as the `id` of `customer_id`."""

_RUN_TOGETHER = re.compile(r"(.+?)(uuid|id|key|code)")
_WHOLE_WORDS = vocabulary("paid unpaid prepaid valid invalid void grid hybrid barcode unicode")
"""These only happen to end in `id` or `code`."""
_TABLE_AFFIXES = vocabulary(
    "dim dimension fact fct tbl tb table ref lkp lookup stg staging raw src vw v d f t"
)
_DIRECTIONS = vocabulary("from to source target origin destination dest")
_MAIN = vocabulary("header master main")
_JUNCTIONS = vocabulary("mapping association assoc xref junction")
_MAX_ABBREVIATION = 5
_FAMILIES: tuple[tuple[Family, re.Pattern[str]], ...] = (
    ("integer", re.compile(r"(list<)?(int|long|decimal\(\s*\d+\s*,\s*0\s*\))>?")),
    ("text", re.compile(r"(list<)?(string|uuid|binary|fixed.*)>?")),
    ("time", re.compile(r"date|timestamp.*")),
)


class Similarity:
    """How well a key's stem matches its table's name."""

    EXACT = 1.0
    ALIAS = 0.9  # `order` for `order_header`
    ABBREVIATION = 0.8  # `dept` for `department`
    ENDING = 0.7  # `method` for `payment_method`
    ABBREVIATED_ENDING = 0.6  # `addr` for `customer_address`
    PARTIAL = 0.5  # `payment` for `payment_method`
    SHARED_WORD = 0.3  # `payment_type` for `payment_method`


class KeyColumn(Value, frozen=True):
    """A column that could be a key. `billing_address_id` has the stem `billing address`."""

    name: str
    family: Family
    stem: Words
    suffix: str
    """Empty if the name has none."""
    normalized: str
    """The stem and suffix run together, which is equal for `StoreID` and `store_id`."""
    tails: tuple[str, ...]
    """The stem run together, and then without its first word, its first two and so on."""
    bare: str
    """`normalized` without a direction: `airport` for `origin_airport`."""


@lru_cache(maxsize=1 << 16)
def key_column(name: str, type: str, prefixed: bool) -> KeyColumn | None:
    """None for a column that cannot be a key. `prefixed` drops the `o` of `o_custkey`."""
    stem = tuple(
        word
        for part in (split(name) if "." in name else (name,))
        if part != "element"
        for word in singular_words(part)
        if word not in ("fk", "pk")
    )[prefixed:]
    while stem and stem[-1].isdigit():
        stem = stem[:-1]
    if not stem or type == "boolean" or type.startswith(("struct", "map", "list<struct")):
        return None
    suffix = ""
    if stem[-1] in KEY_SUFFIXES:
        stem, suffix = stem[:-1], stem[-1]
    elif len(stem) > 2 and stem[-2] == "id":
        stem, suffix = (stem[-1], *stem[:-2]), "id"
    elif stem[0] == "id":
        stem, suffix = stem[1:], "id"
    elif stem[-1] not in _WHOLE_WORDS and (together := _RUN_TOGETHER.fullmatch(stem[-1])):
        stem, suffix = (*stem[:-1], *singular_words(together[1])), together[2]
    while suffix and stem and stem[-1].isdigit():
        stem = stem[:-1]
    family = _family(type)
    if family == "other" and suffix not in SURROGATES:
        return None
    normalized = "".join(stem) + suffix
    bare = (
        normalized.removeprefix(stem[0]) if len(stem) > 1 and stem[0] in _DIRECTIONS else normalized
    )
    stem = stem[-8:]
    tails = tuple("".join(stem[cut:]) for cut in range(len(stem)))
    return KeyColumn(name, family, stem, suffix, normalized, tails, bare)


@lru_cache(maxsize=256)
def _family(type: str) -> Family:
    return next((family for family, types in _FAMILIES if types.fullmatch(type)), "other")


@lru_cache(maxsize=1 << 14)
def entity_name(table: str) -> Words:
    """The entity that a table holds: `customer` for `dim_customers_v2`."""
    name = singular_words(table)[-12:]
    while len(name) > 1 and name[0] in _TABLE_AFFIXES:
        name = name[1:]
    if len(name) > 2 and name[-2] == "v" and name[-1].isdigit():
        name = name[:-2]
    while len(name) > 1 and name[-1] in _TABLE_AFFIXES:
        name = name[:-1]
    return name


def is_junction(table: Words) -> bool:
    """Whether it is named as a junction table."""
    return not _JUNCTIONS.isdisjoint(table[-1:])


def aliases(table: Words) -> tuple[str, ...]:
    """An entity's name as one word, and also without an ending such as `header` or `master`."""
    full = "".join(table)
    return (full, "".join(table[:-1])) if len(table) > 1 and table[-1] in _MAIN else (full,)


@lru_cache(maxsize=1 << 14)
def name_similarity(stem: Words, table: Words) -> float:
    """A `Similarity`, or 0 for unrelated names."""
    short, full = "".join(stem), "".join(table)
    if not short or not full:
        return 0.0
    if short == full:
        return Similarity.EXACT
    if short in aliases(table):
        return Similarity.ALIAS
    if abbreviates(stem, table):
        return Similarity.ABBREVIATION
    if len(short) > 2 and full.endswith(short):
        return Similarity.ENDING
    if abbreviates(stem, table[-len(stem) :]):
        return Similarity.ABBREVIATED_ENDING
    if len(short) > 2 and (full.startswith(short) or (len(full) > 2 and full in short)):
        return Similarity.PARTIAL
    shared = not set(stem).isdisjoint(table) or (len(short) > 2 and short in full)
    shared = shared or any(_shortens(stem[-1], word) for word in table)
    return Similarity.SHARED_WORD if shared else 0.0


@lru_cache(maxsize=1 << 14)
def abbreviates(stem: Words, table: Words) -> bool:
    """`dept` for `department`, `po` for `purchase order`, `cust addr` for `customer address`."""
    if len(stem) == len(table):
        return all(map(_shortens, stem, table))
    short = "".join(stem)
    if len(stem) == 1:
        return short == "".join(word[0] for word in table)
    return len(table) == 1 and table[0].startswith(short)


def _shortens(short: str, word: str) -> bool:
    if word.startswith(short):
        return short == word or len(short) <= _MAX_ABBREVIATION
    # A contraction keeps the first letter and then drops vowels: `acct`, `dept`, `mgr`.
    letters = iter(word)
    return (
        short[0] == word[0]
        and not set(short[2:]) & set("aeiou")
        and all(letter in letters for letter in short)
    )
