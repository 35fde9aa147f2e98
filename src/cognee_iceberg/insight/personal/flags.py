"""Weighs each column's clues against its table and against what is declared."""

from cognee_iceberg.insight.personal import clues, declared
from cognee_iceberg.insight.personal import vocabulary as known
from cognee_iceberg.insight.personal.clues import Clue
from cognee_iceberg.insight.personal.declared import Declaration
from cognee_iceberg.insight.words import vocabulary, words
from cognee_iceberg.model import Column, PersonalData, Table

UNSPECIFIED = "unspecified"
CATEGORIES = frozenset(known.ALWAYS.values()) | frozenset(known.OF_A_PERSON.values())

_TABLE_AFFIXES = vocabulary("dim history snapshot raw staging archive backup master v scd daily")
_STREET_LEVEL = ("street", "address", "address line")
_NUMERIC = ("int", "long", "float", "double", "decimal")
_NEVER_NUMERIC = ("name", "email", "username")


def flag_personal_data(table: Table) -> dict[int, PersonalData]:
    """Flags by field id. A declaration beats inference, and a column's beats its table's."""
    declarations = _declarations(table)
    whole = declarations.pop(None, None)
    flags = {} if whole and not whole.personal else _infer(table, declared_personal=bool(whole))
    if declarations:
        for column in table.columns:
            declaration = declarations.get(column.id)
            if not declaration:
                inherited = declarations.get(column.parent) if column.parent is not None else None
                if not inherited:
                    continue
                declaration = declarations[column.id] = inherited
            flags.pop(column.id, None)
            if declaration.personal and not column.slot:
                reason = f"declared by {declaration.where}"
                flags[column.id] = PersonalData(_category(column, declaration), 1.0, reason)
    if whole and whole.personal and not flags:
        reason = f"{whole.where} declares personal data in the table, without saying where"
        return {
            column.id: PersonalData(UNSPECIFIED, 0.5, reason)
            for column in table.columns
            if column.parent is None and column.id not in declarations
        }
    return flags


def _declarations(table: Table) -> dict[int | None, Declaration]:
    found: dict[int | None, Declaration] = {}
    if tags := {key: text for key, text in table.properties.items() if declared.may_declare(key)}:
        ids = {column.name.lower(): column.id for column in table.columns}
        for field, declaration in declared.in_properties(tags, ids):
            if declaration.personal or field not in found:
                found[field] = declaration
    for column in table.columns:
        if column.doc and (tag := declared.in_doc(column.doc)):
            found.setdefault(column.id, tag)
    return found


def _category(column: Column, declaration: Declaration) -> str:
    stated = declaration.category or ""
    if stated in CATEGORIES:
        return stated
    clue = clues.in_doc(stated) or clues.in_name(column.name) or clues.in_doc(column.doc or "")
    return clue.category if clue else UNSPECIFIED


def _infer(table: Table, *, declared_personal: bool) -> dict[int, PersonalData]:
    found: list[tuple[Column, Clue, str]] = []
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

    name = words(table.identifier[-1])
    noun = clues.head(tuple(word for word in name if word not in _TABLE_AFFIXES))
    of_things = noun in known.THINGS and not declared_personal
    of_people = noun in known.PEOPLE or declared_personal
    # A record that holds someone's e-mail address or surname is about someone.
    personal_records = {
        column.parent
        for column, clue, _ in found
        if clue.sure and clue.category in ("name", "email", "phone", "demographic", "government_id")
    }
    of_people_broadly = of_people or not (of_things or known.PEOPLE.isdisjoint(name))
    named_records = {
        column.parent
        for column, clue, _ in found
        if clue.sure and clue.category in ("name", "email") and not clue.subject
    }

    addresses = {
        column.parent
        for column, clue, _ in found
        if clue.category == "address" and clue.term.endswith(_STREET_LEVEL)
    }

    flags = {}
    for column, clue, source in found:
        if of_things and not clue.subject and clue.category in ("phone", "address"):
            continue
        if clue.sure:
            confidence, context = (0.6 if of_things and not clue.subject else 0.9), ""
        elif clue.subject == "person":
            confidence, context = 0.8, ", of a person"
        elif clue.subject == "thing" or of_things:
            continue
        elif of_people if clue.category == "name" else of_people_broadly:
            confidence, context = 0.75, ", in a table about people"
        elif column.parent in named_records or (
            clue.category != "name" and not personal_records.isdisjoint((column.parent, None))
        ):
            confidence, context = 0.65, ", beside other personal data"
        elif clue.category == "address" and column.parent in addresses:
            confidence, context = 0.55, ", in a street address that may be someone's"
        else:
            continue
        if source == "comment":
            confidence = round(confidence - 0.1, 2)
        reason = f"its {source} says '{clue.term}'{context}"
        flags[column.id] = PersonalData(clue.category, confidence, reason)
    return flags


def _can_hold(column: Column, clue: Clue, source: str) -> bool:
    kind = column.type
    # A struct's fields are flagged instead of it, and a list or map instead of its slots.
    if column.slot or kind == "boolean" or "struct" in kind:
        return False
    if kind.startswith(("date", "time")):
        return clue.category == "demographic"
    if kind.startswith(_NUMERIC):
        is_reference = source == "comment" and words(column.name)[-1:] in (("id",), ("key",))
        return clue.category not in _NEVER_NUMERIC and not is_reference
    return True
