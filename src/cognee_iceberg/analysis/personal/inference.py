"""Scores each column's clue in the context of its table and sibling columns."""

from cognee_iceberg.analysis.personal import clues
from cognee_iceberg.analysis.personal import vocabulary as known
from cognee_iceberg.analysis.personal.clues import Clue
from cognee_iceberg.model import Column, PersonalData, Table
from cognee_iceberg.words import singular_words, vocabulary

_TABLE_AFFIXES = vocabulary("dim history snapshot raw staging archive backup master v scd daily")
_NUMERIC = ("int", "long", "float", "double", "decimal")
_NEVER_NUMERIC = ("name", "email", "username")
_IDENTIFYING = ("name", "email", "phone", "demographic", "government_id")
_STREET_LEVEL = ("street", "address", "address line")

_ColumnClue = tuple[Column, Clue, str]


def infer(table: Table, *, declared_personal: bool) -> dict[int, PersonalData]:
    found: list[_ColumnClue] = []
    for column in table.columns:
        if clue := clues.in_name(column.name):
            source = "name"
        elif column.doc and (clue := clues.in_doc(column.doc)):
            source = "comment"
        else:
            continue
        if _can_hold(column, clue, source):
            found.append((column, clue, source))
    if not found:
        return {}
    table_context = _TableContext(table, found, declared_personal)
    flags = {}
    for column, clue, source in found:
        if scored := table_context.score(column, clue):
            confidence, context = scored
            flags[column.id] = PersonalData(
                clue.category,
                round(confidence - 0.1, 2) if source == "comment" else confidence,
                f"its {source} says '{clue.term}'{context}",
            )
    return flags


class _TableContext:
    """What a table is about, and what each of its records (the row, or a struct) holds."""

    def __init__(self, table: Table, found: list[_ColumnClue], declared_personal: bool) -> None:
        name = clues.english_words(table.identifier[-1])
        noun = clues.head(tuple(word for word in name if word not in _TABLE_AFFIXES))
        self._of_things = noun in known.THINGS and not declared_personal
        self._of_people = noun in known.PEOPLE or declared_personal
        self._about_people = self._of_people or not known.PEOPLE.isdisjoint(name)
        self._identified: set[int | None] = set()
        self._named: set[int | None] = set()
        self._addresses: set[int | None] = set()
        self._devices: set[int | None] = set()
        for column, clue, _ in found:
            if clue.always_personal and clue.category in _IDENTIFYING:
                self._identified.add(column.parent)
            if clue.always_personal and clue.category in ("name", "email") and not clue.subject:
                self._named.add(column.parent)
            if clue.category == "address" and clue.term.endswith(_STREET_LEVEL):
                self._addresses.add(column.parent)
            if clue.always_personal and clue.category == "device":
                self._devices.add(column.parent)

    def score(self, column: Column, clue: Clue) -> tuple[float, str] | None:
        """The confidence that the column is personal, and the end of the reason."""
        if self._of_things and not clue.subject:
            return (
                (0.6, "")
                if clue.always_personal and clue.category not in ("phone", "address")
                else None
            )
        if clue.always_personal:
            return 0.9, ""
        if clue.subject:
            return (0.8, ", of a person") if clue.subject == "person" else None
        # In `customer_orders`, a city is probably the customer's, but a name probably is not.
        is_name = clue.category == "name"
        if self._of_people if is_name else self._about_people:
            return 0.75, ", in a table about people"
        record = column.parent
        if record in self._named or (not is_name and self._identified & {record, None}):
            return 0.65, ", beside other personal data"
        if clue.category == "device" and record in self._devices:
            return 0.65, ", beside other data on a visitor's device"
        if clue.category == "address" and record in self._addresses:
            return 0.55, ", in a street address that may be someone's"
        return None


def _can_hold(column: Column, clue: Clue, source: str) -> bool:
    kind = column.type
    # A struct's fields are flagged instead of it, and a list or map instead of its slots.
    if column.slot or kind == "boolean" or "struct" in kind:
        return False
    if kind.startswith(("date", "time")):
        return clue.category == "demographic"
    if kind.startswith(_NUMERIC):
        is_reference = source == "comment" and singular_words(column.name)[-1:] in (
            ("id",),
            ("key",),
        )
        return clue.category not in _NEVER_NUMERIC and not is_reference
    return True
