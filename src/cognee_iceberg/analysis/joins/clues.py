"""Candidate generation: each rule proposes keys that a column may refer to, with a score."""

from collections.abc import Iterator
from enum import StrEnum
from os.path import commonprefix

from cognee_iceberg.analysis.joins.directory import Directory, namespace_tokens
from cognee_iceberg.analysis.joins.naming import (
    SURROGATES,
    KeyColumn,
    Similarity,
    abbreviates,
    entity_name,
)
from cognee_iceberg.analysis.joins.neighbourhood import Neighbourhood
from cognee_iceberg.analysis.joins.profile import Mention, Profile
from cognee_iceberg.model import Value, dotted
from cognee_iceberg.words import Words, vocabulary

_HIERARCHY = vocabulary("parent previous prev prior next root original master")
_SUPERIORS = vocabulary("manager mgr supervisor reportto")
_ACTORS = vocabulary("owner author creator assignee reviewer approver requester sender recipient")
_STAFF: Words = ("employee", "staff", "emp")
_PEOPLE: Words = ("user", *_STAFF, "person")
_EXTERNAL = vocabulary("external ext legacy")
ROLE_ENDINGS = _HIERARCHY | _SUPERIORS | _ACTORS | {"by", "to"}


class JoinClue(StrEnum):
    COMMENT = "its comment points there"
    SAME_NAME = "the names match"
    TABLE_NAME = "it is named after the table"
    PART_OF_NAME = "it is named after part of the table's name"
    ABBREVIATION = "it abbreviates the table's name"
    HIERARCHY = "its name suggests a self-reference"
    ROLE = "its name is a person's role"
    DLT = "dlt links its tables by these columns"
    COMPOSITE = "its table has every column of the other's key"


class Score:
    """A candidate's score, by the rule that proposed it."""

    COMMENT = 0.98  # "references customers"
    DLT = 0.98  # `_dlt_parent_id`
    VAGUE_COMMENT = 0.6  # "in the customers table"
    # Names with a key suffix: `customer_id`.
    SIBLING_TABLE = 0.95  # `shop_customers`, from `shop_orders`
    TABLE_NAME = 0.93  # `customers`
    SAME_KEY = 0.95  # A key of the same name, in a table named after it
    DECLARED_KEY = 0.58  # The floor of SAME_KEY for a declared key,
    LIKELY_KEY = 0.52  # for a guessed one that resembles its table's name,
    FIRST_COLUMN = 0.45  # and for any other.
    LAST_WORDS = 0.82  # `payment_method_id` to `saved_payment_methods`
    LAST_OF_TWO_WORDS = 0.6  # `method_id` to `payment_methods`
    LAST_OF_MANY_WORDS = 0.46  # `method_id` to `saved_payment_methods`
    ABBREVIATION = 0.62  # `dept_id` to `departments`
    OTHER_NAMESPACE = 0.7
    OTHER_NAMESPACE_WITH_ROLE = 0.6
    CONCLUSIVE = 0.9  # Above this, no weaker rule is tried.
    # Names without one: `country`.
    BARE_TABLE_NAME = 0.65
    BARE_TABLE_NAME_OTHER_TYPE = 0.6
    BARE_NAME_COLUMN = 0.45  # `countries.name`
    BARE_DECLARED_ID = 0.55  # `country_id`, declared or named after its table
    BARE_GUESSED_ID = 0.35
    BARE_SAME_KEY = 0.25  # A key called `country`
    # Roles.
    HIERARCHY = 0.75  # `parent_id`
    SUPERIOR = 0.6  # `manager_id`
    ACTOR_ID = 0.55  # `owner_id`
    ACTOR_TEXT = 0.4  # `created_by`, as a string


class Bonus:
    """Added to a score."""

    BARE_OWNERSHIP = 0.67  # Times the target's `ownership`.
    SHARED_PREFIX_WORD = 0.01
    SHARED_NAMESPACE_TOKEN = 0.05
    MAX_NAMESPACE_TOKENS = 4


class Discount:
    """Multiplies a score."""

    ROLE_PREFIX = 0.85  # The `billing` of `billing_address_id` was dropped.
    NON_KEY_SURROGATE = 0.85  # The target is not its table's key.
    NON_KEY_NATURAL = 0.5
    RENAMED_KEY = 0.85  # The target is the key, under another name.
    OTHER_KIND_OF_KEY = 0.6  # `customer_code` to `id`
    COMMENT_INEXACT_TABLE = 0.9
    COMMENT_WITHOUT_COLUMN = 0.95
    COMMENT_UNKNOWN_COLUMN = 0.7


class Candidate(Value, frozen=True):
    table: Profile
    column: KeyColumn
    score: float
    clue: JoinClue


def by_bare_name(source: Profile, column: KeyColumn, nearby: Neighbourhood) -> Iterator[Candidate]:
    """For a name with no key suffix, such as `country`, which may be a plain value."""
    name = column.bare
    for table in nearby.by_key.get(name, ()):
        if table.key and table is not source:
            score = Score.BARE_SAME_KEY + Bonus.BARE_OWNERSHIP * table.ownership
            yield Candidate(table, table.key, score, JoinClue.SAME_NAME)
    for table in nearby.by_key.get(name + "id", ()):
        if table.key and table is not source and table.key.family == column.family:
            is_sure = table.declared or table.ownership
            score = Score.BARE_DECLARED_ID if is_sure else Score.BARE_GUESSED_ID
            yield Candidate(table, table.key, score, JoinClue.SAME_NAME)
    for table in nearby.by_entity.get(name, ()):
        if table is source or not table.key or column.family == "time":
            continue
        same_name = table.column_named(name, name + "name", "name")
        if table.key.family == column.family:
            yield Candidate(table, table.key, Score.BARE_TABLE_NAME, JoinClue.TABLE_NAME)
        elif same_name and same_name.family == column.family:
            yield Candidate(table, same_name, Score.BARE_NAME_COLUMN, JoinClue.TABLE_NAME)
        else:
            yield Candidate(table, table.key, Score.BARE_TABLE_NAME_OTHER_TYPE, JoinClue.TABLE_NAME)


def by_key_name(source: Profile, column: KeyColumn, nearby: Neighbourhood) -> list[Candidate]:
    """For a name such as `billing_address_id`. Tries `billing address`, then `address`."""
    found: list[Candidate] = []
    weight, allow_self = 1.0, False
    for cut, name in enumerate(column.tails):
        named = _full_matches(source, column, name, nearby)
        is_conclusive = named and any(
            c.score > Score.CONCLUSIVE and c.table is not source for c in named
        )
        if not is_conclusive:
            named += _partial_matches(source, column, cut, nearby)
        if named:
            admitted = named if allow_self else [c for c in named if c.table is not source]
            found += [Candidate(c.table, c.column, c.score * weight, c.clue) for c in admitted]
        if is_conclusive or (word := column.stem[cut]) in _EXTERNAL:
            break
        # A table refers to itself only in a role such as `parent_category_id`.
        allow_self = allow_self or word in _HIERARCHY or word in _SUPERIORS
        weight = Discount.ROLE_PREFIX
    return found


def _full_matches(
    source: Profile, column: KeyColumn, name: str, nearby: Neighbourhood
) -> list[Candidate]:
    """Tables whose name, or whose key's name, matches in full."""
    found = []
    for table in nearby.by_key.get(name + column.suffix, ()):
        assert table.key
        if table.ownership or table.attributes:
            # A first column that is not named after its table is often a foreign key.
            guessed = (
                Score.LIKELY_KEY if table.ownership > Similarity.SHARED_WORD else Score.FIRST_COLUMN
            )
            floor = Score.DECLARED_KEY if table.declared else guessed
            score = floor + (Score.SAME_KEY - floor) * table.ownership**2
            found.append(Candidate(table, table.key, score, JoinClue.SAME_NAME))
    for table in nearby.by_entity.get(name, ()):
        found += _target_in(table, column, name, Score.TABLE_NAME, JoinClue.TABLE_NAME)
    # In `shop_orders`, `customer_id` means `shop_customers` before any other customers.
    prefix = ""
    for length, word in enumerate(source.entity[:-1]):
        prefix += word
        for table in nearby.by_entity.get(prefix + name, ()):
            score = Score.SIBLING_TABLE + Bonus.SHARED_PREFIX_WORD * length
            found += _target_in(table, column, name, score, JoinClue.PART_OF_NAME)
    return found


def _partial_matches(
    source: Profile, column: KeyColumn, cut: int, nearby: Neighbourhood
) -> list[Candidate]:
    """Tables whose name matches in part, or is abbreviated, less the stem's first `cut` words."""
    found, name = [], column.tails[cut]
    for table in nearby.by_ending.get(name, ()):
        one_word = Score.LAST_OF_TWO_WORDS if len(table.entity) == 2 else Score.LAST_OF_MANY_WORDS
        score = Score.LAST_WORDS if len(column.stem) - cut > 1 else one_word
        shared = commonprefix([table.entity, source.entity])  # noqa: RUF071
        score += Bonus.SHARED_PREFIX_WORD * len(shared)
        found += _target_in(table, column, name, score, JoinClue.PART_OF_NAME)
    if column.suffix in SURROGATES:
        for table in nearby.by_initials.get(name[:2], ()):
            if abbreviates(column.stem[cut:], table.entity):
                found += _target_in(table, column, name, Score.ABBREVIATION, JoinClue.ABBREVIATION)
    return found


def by_role(source: Profile, column: KeyColumn, nearby: Neighbourhood) -> Iterator[Candidate]:
    """`parent_id` refers to its own table, and `created_by` to a table of people."""
    name, is_id = "".join(column.stem), column.suffix in SURROGATES
    if column.suffix and not is_id:
        return
    if source.key and is_id and name in _HIERARCHY:
        yield Candidate(source, source.key, Score.HIERARCHY, JoinClue.HIERARCHY)
    if name in _SUPERIORS:
        people, score = _STAFF, Score.SUPERIOR
    elif column.stem[-1] == "by" or (is_id and name in _ACTORS):
        people = _PEOPLE
        score = Score.ACTOR_ID if is_id or column.family == "integer" else Score.ACTOR_TEXT
    else:
        return
    for kind in people:
        for table in nearby.by_entity.get(kind, ()):
            if table.key:
                yield Candidate(table, table.key, score, JoinClue.ROLE)


def by_dlt_convention(
    source: Profile, column: KeyColumn, nearby: Neighbourhood
) -> Iterator[Candidate]:
    """dlt puts a nested list in a table named by its path, such as `users__pets`."""
    path = source.name.split("__")
    # A step of the path that is a struct, and no list, has no table.
    ancestors = ["__".join(path[:depth]) for depth in range(1, len(path))]
    names, key = {
        "_dlt_parent_id": (ancestors[::-1], "_dlt_id"),
        "_dlt_root_id": (ancestors, "_dlt_id"),
        "_dlt_load_id": ([dotted((*source.namespace, "_dlt_loads"))], "load_id"),
    }.get(column.name.lower(), ([], ""))
    for table in (table for name in names for table in nearby.by_name.get(name, ())):
        if target := next((f for f in table.fields if f.name.lower() == key), None):
            yield Candidate(table, target, Score.DLT, JoinClue.DLT)
            return


def across_namespaces(
    source: Profile, column: KeyColumn, catalog: Directory
) -> Iterator[Candidate]:
    """Across namespaces, a column must have a table's full name and a key suffix."""
    if column.suffix == "name" or not _EXTERNAL.isdisjoint(column.stem):
        return
    for cut, name in enumerate(column.tails):
        tables = catalog.near(name, source.namespace)
        for table in tables:
            # A namespace with a table like the source is another copy, tenant or system.
            if not catalog.holds(table.namespace, source.entity):
                shared = len(namespace_tokens(table.namespace) & namespace_tokens(source.namespace))
                score = Score.OTHER_NAMESPACE_WITH_ROLE if cut else Score.OTHER_NAMESPACE
                score += Bonus.SHARED_NAMESPACE_TOKEN * min(shared, Bonus.MAX_NAMESPACE_TOKENS)
                for candidate in _target_in(table, column, name, score, JoinClue.TABLE_NAME):
                    if candidate.column.suffix == column.suffix:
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
        name, namespace = "".join(entity_name(path[-1])), path[:-1]
        local = () if namespace else nearby.by_entity.get(name, ())
        for table in local or catalog.near(name, namespace or source.namespace):
            actual = tuple(part.lower() for part in table.namespace)
            if namespace and actual[-len(namespace) :] != namespace[-len(actual) :]:
                continue
            score = Score.COMMENT if mention.explicit else Score.VAGUE_COMMENT
            is_clear = mention.explicit and bool(local or namespace or column.family == "integer")
            if table.name.lower().rpartition(".")[2] != path[-1]:
                score *= Discount.COMMENT_INEXACT_TABLE
            if target := next((f for f in table.fields if f.name.lower() == named), None):
                yield Candidate(table, target, score, JoinClue.COMMENT)
            elif table is not source and table.ownership and (column.suffix or is_clear):
                # A comment that names no existing column may be older than a rename.
                score *= (
                    Discount.COMMENT_UNKNOWN_COLUMN if named else Discount.COMMENT_WITHOUT_COLUMN
                )
                yield from _target_in(table, column, "".join(column.stem), score, JoinClue.COMMENT)


def _target_in(
    table: Profile, column: KeyColumn, stem: str, score: float, clue: JoinClue
) -> list[Candidate]:
    """The column of `table` that `column` would join: one of the same name, or else the key."""
    suffix, key = column.suffix, table.key
    if key and key.normalized in (stem + suffix, suffix):
        return [Candidate(table, key, score, clue)]
    if same_name := table.column_named(stem + suffix, suffix):
        score *= Discount.NON_KEY_SURROGATE if suffix in SURROGATES else Discount.NON_KEY_NATURAL
        return [Candidate(table, same_name, score, clue)]
    if key and suffix != "name":
        alike = suffix == key.suffix or suffix in SURROGATES or clue is JoinClue.COMMENT
        score *= Discount.RENAMED_KEY if alike else Discount.OTHER_KIND_OF_KEY
        return [Candidate(table, key, score, clue)]
    return []
