"""The keys that one column may refer to. Each clue proposes some, and says how far to trust it."""

from collections.abc import Iterator
from enum import StrEnum
from os.path import commonprefix

from msgspec.structs import replace

from cognee_iceberg.analysis.joins.directory import Directory, Neighbourhood, traits
from cognee_iceberg.analysis.joins.naming import SURROGATES, KeyColumn, abbreviates, noun
from cognee_iceberg.analysis.joins.profile import Mention, Profile
from cognee_iceberg.model import Value
from cognee_iceberg.words import Words, vocabulary

_HIERARCHY = vocabulary("parent previous prev prior next root original master")
_SUPERIORS = vocabulary("manager mgr supervisor reportto")
_ACTORS = vocabulary("owner author creator assignee reviewer approver requester sender recipient")
_STAFF: Words = ("employee", "staff", "emp")
_PEOPLE: Words = ("user", *_STAFF, "person")
_FOREIGN = vocabulary("external ext legacy")
ROLE_ENDINGS = _HIERARCHY | _SUPERIORS | _ACTORS | {"by", "to"}


class JoinClue(StrEnum):
    COMMENT = "its comment points there"
    SAME_NAME = "the names match"
    TABLE_NAME = "it is named after the table"
    PART_OF_NAME = "it is named after part of the table's name"
    ABBREVIATION = "it abbreviates the table's name"
    HIERARCHY = "it is named as another row of its own table"
    ROLE = "it is named as a role that people have"
    COMPOSITE = "its table has every column of the other's key"


class Candidate(Value, frozen=True):
    table: Profile
    column: KeyColumn
    trust: float
    clue: JoinClue


def by_bare_name(source: Profile, column: KeyColumn, nearby: Neighbourhood) -> Iterator[Candidate]:
    """A name such as `country`, which could as well hold a plain value."""
    name = column.bare
    for table in nearby.by_key.find(name):
        if table.key and table is not source:
            yield Candidate(table, table.key, 0.25 + 0.67 * table.ownership, JoinClue.SAME_NAME)
    for table in nearby.by_key.find(name + "id"):
        if table.key and table is not source and table.key.family == column.family:
            trust = 0.55 if table.declared or table.ownership else 0.35
            yield Candidate(table, table.key, trust, JoinClue.SAME_NAME)
    for table in nearby.by_noun.find(name):
        if table is source or not table.key or column.family == "time":
            continue
        namesake = table.having(name, name + "name", "name")
        if table.key.family == column.family:
            yield Candidate(table, table.key, 0.65, JoinClue.TABLE_NAME)
        elif namesake and namesake.family == column.family:
            yield Candidate(table, namesake, 0.45, JoinClue.TABLE_NAME)
        else:
            yield Candidate(table, table.key, 0.6, JoinClue.TABLE_NAME)


def by_key_name(source: Profile, column: KeyColumn, nearby: Neighbourhood) -> list[Candidate]:
    """A name such as `billing_address_id`, with or without the role that opens it."""
    found: list[Candidate] = []
    stem, weight, inward = column.stem, 1.0, False
    while stem:
        name = "".join(stem)
        named = _named(source, column, name, nearby)
        is_plain = any(c.trust > 0.9 and c.table is not source for c in named)
        if not is_plain:
            named += _hinted(source, column, stem, nearby)
        found += [
            replace(candidate, trust=candidate.trust * weight)
            for candidate in named
            if inward or candidate.table is not source
        ]
        if is_plain or stem[0] in _FOREIGN:
            break
        # A table refers to itself only in a role such as `parent_category_id`.
        inward = inward or stem[0] in _HIERARCHY or stem[0] in _SUPERIORS
        stem, weight = stem[1:], 0.85
    return found


def _named(source: Profile, column: KeyColumn, name: str, nearby: Neighbourhood) -> list[Candidate]:
    """Tables whose key or own name is spelt out."""
    found = []
    for table in nearby.by_key.find(name + column.marker):
        assert table.key
        if table.ownership or table.substance:
            # A first column that its table is not named after is as often a reference as a key.
            least = 0.58 if table.declared else 0.52 if table.ownership > 0.3 else 0.45
            trust = least + (0.95 - least) * table.ownership**2
            found.append(Candidate(table, table.key, trust, JoinClue.SAME_NAME))
    for table in nearby.by_noun.find(name):
        found += _into(table, column, name, 0.93, JoinClue.TABLE_NAME)
    # In `shop_orders`, `customer_id` means `shop_customers` before any other customers.
    prefix = ""
    for length, word in enumerate(source.noun[:-1]):
        prefix += word
        for table in nearby.by_noun.find(prefix + name):
            found += _into(table, column, name, 0.95 + 0.01 * length, JoinClue.PART_OF_NAME)
    return found


def _hinted(
    source: Profile, column: KeyColumn, stem: Words, nearby: Neighbourhood
) -> Iterator[Candidate]:
    """Tables whose name is given in part or cut short."""
    name = "".join(stem)
    for table in nearby.by_ending.find(name):
        # The more of the table's name goes unexplained, the likelier it is another thing.
        trust = 0.82 if len(stem) > 1 else 0.6 if len(table.noun) < 3 else 0.46
        trust += 0.01 * len(commonprefix([table.noun, source.noun]))  # noqa: RUF071
        yield from _into(table, column, name, trust, JoinClue.PART_OF_NAME)
    if column.marker in SURROGATES:
        for table in nearby.by_initials.find(name[:2]):
            if abbreviates(stem, table.noun):
                yield from _into(table, column, name, 0.62, JoinClue.ABBREVIATION)


def by_role(source: Profile, column: KeyColumn, nearby: Neighbourhood) -> Iterator[Candidate]:
    """`parent_id` stays in its own table, and `created_by` names a person."""
    name, is_id = "".join(column.stem), column.marker in SURROGATES
    if column.marker and not is_id:
        return
    if source.key and is_id and name in _HIERARCHY:
        yield Candidate(source, source.key, 0.75, JoinClue.HIERARCHY)
    if name in _SUPERIORS:
        people, trust = _STAFF, 0.6
    elif column.stem[-1] == "by" or (is_id and name in _ACTORS):
        people, trust = _PEOPLE, 0.55 if is_id or column.family == "integer" else 0.4
    else:
        return
    for kind in people:
        for table in nearby.by_noun.find(kind):
            if table.key:
                yield Candidate(table, table.key, trust, JoinClue.ROLE)


def across_namespaces(
    source: Profile, column: KeyColumn, catalog: Directory
) -> Iterator[Candidate]:
    """Only a table's full name with a key's ending reaches beyond its namespace."""
    if column.marker == "name" or not _FOREIGN.isdisjoint(column.stem):
        return
    for cut in range(len(column.stem)):
        name = "".join(column.stem[cut:])
        tables = catalog.near(name, source.namespace)
        for table in tables:
            # A namespace with a table like the source is another copy, tenant or system.
            if not catalog.holds(table.namespace, source.noun):
                shared = len(traits(table.namespace) & traits(source.namespace))
                trust = (0.6 if cut else 0.7) + 0.05 * min(shared, 4)
                for candidate in _into(table, column, name, trust, JoinClue.TABLE_NAME):
                    if candidate.column.marker == column.marker:
                        yield candidate
        if tables:
            return


def by_comment(
    source: Profile, column: KeyColumn, mention: Mention, nearby: Neighbourhood, catalog: Directory
) -> Iterator[Candidate]:
    """Reads the mention both as `table.column` and as `table`, with or without a namespace."""
    parts = mention.parts
    for path, named in ((parts[:-1], parts[-1]), (parts, None)):
        if not path:
            continue
        name, namespace = "".join(noun(path[-1])), path[:-1]
        local = () if namespace else nearby.by_noun.find(name)
        for table in local or catalog.near(name, namespace or source.namespace):
            held = tuple(part.lower() for part in table.namespace)
            if namespace and held[-len(namespace) :] != namespace[-len(held) :]:
                continue
            trust = 0.98 if mention.explicit else 0.6
            is_clear = mention.explicit and bool(local or namespace or column.family == "integer")
            if table.name.lower().rpartition(".")[2] != path[-1]:
                trust *= 0.9
            if target := next((f for f in table.fields if f.name.lower() == named), None):
                yield Candidate(table, target, trust, JoinClue.COMMENT)
            elif table is not source and table.ownership and (column.marker or is_clear):
                # A comment that names no existing column may be older than a rename.
                trust *= 0.7 if named else 0.95
                yield from _into(table, column, "".join(column.stem), trust, JoinClue.COMMENT)


def _into(
    table: Profile, column: KeyColumn, stem: str, trust: float, clue: JoinClue
) -> Iterator[Candidate]:
    """The column of a named table that `column` would match: its namesake, or else the key."""
    marker, key = column.marker, table.key
    if key and key.spelling in (stem + marker, marker):
        yield Candidate(table, key, trust, clue)
    elif namesake := table.having(stem + marker, marker):
        yield Candidate(table, namesake, trust * (0.85 if marker in SURROGATES else 0.5), clue)
    elif key and marker != "name":
        alike = marker == key.marker or marker in SURROGATES or clue is JoinClue.COMMENT
        yield Candidate(table, key, trust * (0.85 if alike else 0.6), clue)
