"""Lays what is declared over what is inferred."""

from collections.abc import Iterator
from difflib import get_close_matches

from cognee_iceberg.analysis.personal import clues, declared
from cognee_iceberg.analysis.personal import vocabulary as known
from cognee_iceberg.analysis.personal.declared import Declaration
from cognee_iceberg.analysis.personal.inference import infer
from cognee_iceberg.model import Column, PersonalData, Table
from cognee_iceberg.model.facts import NOT_PERSONAL, UNSPECIFIED
from cognee_iceberg.model.provenance import CATALOG

_TYPO = 0.8
"""The similarity from which a name is taken for a misspelt column."""


def flag_personal_data(table: Table) -> dict[str, PersonalData]:
    """Flags by column. A declaration beats inference, and a column's beats its table's."""
    return _flags(table, _declarations(table))


def _flags(table: Table, declarations: dict[int | None, Declaration]) -> dict[str, PersonalData]:
    whole = declarations.pop(None, None)
    flags = {} if whole and not whole.personal else infer(table, declared_personal=bool(whole))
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
                flags[column.id] = PersonalData(
                    declared_category(column, declaration), 1.0, reason, source=CATALOG
                )
    if whole and whole.personal and not flags:
        reason = f"{whole.where} declares personal data in the table, without saying where"
        return {
            column.name: PersonalData(UNSPECIFIED, 0.5, reason, source=CATALOG)
            for column in table.columns
            if column.parent is None and column.id not in declarations
        }
    return {column.name: flags[column.id] for column in table.columns if column.id in flags}


def personal_data_facts(table: Table) -> dict[str, PersonalData]:
    """The flags, and what is declared not personal, which lineage and imports must respect."""
    declarations = _declarations(table)
    names = {column.id: column.name for column in table.columns} if declarations else {}
    denials = {
        names[field] if field is not None else "": PersonalData(
            NOT_PERSONAL, 1.0, f"declared by {declaration.where}", source=CATALOG
        )
        for field, declaration in declarations.items()
        if not declaration.personal
    }
    return _flags(table, declarations) | denials


def stray_declarations(table: Table) -> Iterator[str]:
    """A sentence for each declaration that names no column, and so protects none."""
    tags = {key: text for key, text in table.properties.items() if declared.may_declare(key)}
    columns = {column.name.lower() for column in table.columns} if tags else set()
    for key, text in sorted(tags.items()):
        names, sure = declared.named_columns(key, text)
        for name in (name for name in names if name not in columns):
            near = get_close_matches(name[:200], columns, 1, _TYPO)
            if sure or near:
                hint = f" (did you mean {near[0]}?)" if near else ""
                yield f"{key} names {name}, which is no column{hint}"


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


def declared_category(column: Column, declaration: Declaration) -> str:
    stated = declaration.category or ""
    if stated in known.CATEGORIES:
        return stated
    clue = clues.in_doc(stated) or clues.in_name(column.name) or clues.in_doc(column.doc or "")
    return clue.category if clue else UNSPECIFIED
