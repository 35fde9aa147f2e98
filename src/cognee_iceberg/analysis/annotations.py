"""What an annotation may say. Every way in, be it a command, a tool or a file, passes here."""

from os import urandom

from msgspec.structs import replace

from cognee_iceberg.analysis.personal.vocabulary import CATEGORIES
from cognee_iceberg.errors import InputError
from cognee_iceberg.metadata.masking import mask_text, mask_value
from cognee_iceberg.model.annotations import JOIN_KINDS, Annotation
from cognee_iceberg.model.facts import NOT_PERSONAL, UNSPECIFIED
from cognee_iceberg.text import clipped, plain, suggest

MAX_TEXT = 2_000
MAX_NAME = 200
"""Characters of an owner or an author."""

_CATEGORIES = sorted({*CATEGORIES, UNSPECIFIED, NOT_PERSONAL})


def new_id() -> str:
    return urandom(5).hex()


def accepted(given: Annotation) -> Annotation:
    """The annotation as it is stored, masked. One that breaks a rule is an `InputError`."""
    # A shell passes bytes that are not UTF-8 as surrogates, which cannot be stored.
    text = given.text.encode(errors="replace").decode().replace("\r\n", "\n").strip()
    if given.kind == "personal_data":
        text = text.casefold().replace("-", "_").replace(" ", "_")
    tidy = replace(
        given,
        text=plain(text) if given.kind == "owner" else text,
        author=plain(given.author).strip(),
    )
    _check(tidy)
    _check(stored := masked(tidy))  # A mask can be longer than what it hides.
    return stored


def author_name(given: str) -> str:
    return mask_value("owner", plain(given).strip())


def masked(annotation: Annotation) -> Annotation:
    text, was = annotation.text, annotation.column_was
    return replace(
        annotation,
        text=mask_value("owner", text) if annotation.kind == "owner" else mask_text(text),
        author=author_name(annotation.author),
        column_was=was and mask_text(was),
    )


def _check(said: Annotation) -> None:
    kind, joins = said.kind, said.kind in JOIN_KINDS
    for what, text, most in (
        ("author", said.author, MAX_NAME),
        ("text", said.text, MAX_NAME if kind == "owner" else MAX_TEXT),
        ("column_was", said.column_was or "", MAX_TEXT),
    ):
        if len(text) > most:
            raise InputError(f"The {what} has {len(text):,} characters, and the limit is {most:,}.")
    if not said.author:
        raise InputError("The author is empty.")
    if said.by_agent and kind != "note":
        raise InputError(f"An agent can write only notes, and {said.author} is one.")
    if not said.text and kind != "deprecated" and not joins:
        raise InputError(f"The {kind.replace('_', ' ')} is empty. To take one back, remove it.")
    if kind == "owner" and said.column:
        raise InputError("A table has an owner, and a column does not. Leave the column out.")
    if not said.column and (joins or kind == "personal_data"):
        raise InputError(f"{'A join' if joins else 'Personal data'} is about a column. Name one.")
    if kind == "personal_data" and said.text not in _CATEGORIES:
        hint = suggest(said.text, _CATEGORIES) or f" They are: {', '.join(_CATEGORIES)}."
        raise InputError(f"There is no category {clipped(mask_text(said.text), 40)!r}.{hint}")
    _check_target(said)


def _check_target(said: Annotation) -> None:
    target, joins = (said.target_table, said.target_column), said.kind in JOIN_KINDS
    if any(target) and not joins and said.kind != "deprecated":
        raise InputError("Only a deprecation or a join has a target.")
    if (joins and not all(target)) or (said.target_column and not said.target_table):
        raise InputError("The target needs both a table and a column.")
    if joins and said.target_catalog != said.catalog:
        raise InputError("The two columns are in different catalogs. Joins stay within one.")
    if (said.target_catalog, *target) == (said.catalog, said.table, said.column):
        raise InputError(f"{said.target} cannot {'join' if joins else 'replace'} itself.")
