"""Flags from what an import declares about a table whose column types it may not know."""

from collections.abc import Iterator, Mapping

from cognee_iceberg.analysis.personal import clues
from cognee_iceberg.analysis.personal.declared import Declaration
from cognee_iceberg.analysis.personal.flags import declared_category
from cognee_iceberg.model import Column, PersonalData, quote
from cognee_iceberg.model.facts import NOT_PERSONAL, UNSPECIFIED


def declared_flags(
    declarations: Mapping[str, Declaration], docs: Mapping[str, str]
) -> Iterator[tuple[str, PersonalData]]:
    """Both are by column, and the table's declaration is under the empty name.

    A table's denial clears nothing: it is often a default that was set for a whole project.
    """
    flags = {}
    for name, said in declarations.items():
        if name:
            column = Column(0, quote(name), "string", doc=docs[name])
            category = declared_category(column, said) if said.personal else NOT_PERSONAL
            flags[name] = PersonalData(category, 1.0, f"declared by {said.where}")
    whole = declarations.get("")
    if whole and whole.personal:
        reason = f"{whole.where} declares personal data in the table"
        others = [name for name in docs if name not in flags]
        for name in others:
            if (clue := clues.in_name(quote(name))) and clue.subject != "thing":
                why = f"its name says '{clue.term}', and {reason}"
                flags[name] = PersonalData(
                    clue.category, 0.9 if clue.always_personal else 0.75, why
                )
        if all(flag.category == NOT_PERSONAL for flag in flags.values()):
            vague = PersonalData(UNSPECIFIED, 0.5, f"{reason}, without saying where")
            flags |= dict.fromkeys(others, vague)
    return iter(flags.items())
