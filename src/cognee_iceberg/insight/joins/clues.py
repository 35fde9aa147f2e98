"""The tables that one column may refer to. Each clue proposes some, with how far it is trusted."""

from collections.abc import Iterator

from cognee_iceberg.insight.joins.directory import Directory, Neighbourhood, traits
from cognee_iceberg.insight.joins.naming import SURROGATES, Field, abbreviates, kinship, noun
from cognee_iceberg.insight.joins.profile import Mention, Profile
from cognee_iceberg.insight.words import Words, vocabulary
from cognee_iceberg.model import Value

_HIERARCHY = vocabulary(
    "parent previous prev preceding prior next root original master duplicate merged replaced reply"
)
_SUPERIORS = vocabulary("manager mgr supervisor boss mentor reportsto reportto")
_ACTORS = vocabulary("owner author creator assignee reviewer approver requester sender recipient")
_STAFF: Words = ("employee", "staff", "emp")
_PEOPLE = ("user", *_STAFF, "person")
_FOREIGN = vocabulary("external ext legacy")


class Candidate(Value, frozen=True):
    table: Profile
    column: Field
    trust: float
    reason: str


def by_name(source: Profile, column: Field, nearby: Neighbourhood) -> Iterator[Candidate]:
    stem, marker = column.stem, column.marker
    for cut in range(len(stem)):
        rest, role = stem[cut:], stem[:cut]
        name = "".join(rest)
        # `billing_address_id` is an address, but `unit_price` is no price of a table `prices`.
        trust = 1.0 if not role else 0.85 if marker else 0.5
        if not _FOREIGN.isdisjoint(role):
            return
        for table in nearby.by_key.find(name + marker):
            if table.key and _may_refer(source, table, role):
                own = table.ownership
                sure = 0.7 + 0.25 * own if table.declared else 0.52 + 0.43 * own
                yield Candidate(table, table.key, trust * sure, "has the name of")
        for table in nearby.by_noun.find(name):
            if _may_refer(source, table, role):
                yield from _into(table, column, rest, trust * 0.93, "names the table of")
        if not marker:
            continue
        # In `shop_orders`, `customer_id` means `shop_customers` before any other customers.
        for length in range(1, len(source.noun) + 1):
            for table in nearby.by_noun.find("".join(source.noun[:length]) + name):
                if _may_refer(source, table, role):
                    sure = 0.94 if length < len(source.noun) else 0.7
                    yield from _into(table, column, rest, trust * sure, "names the table of")
        for table in nearby.by_part.find(name):
            if _may_refer(source, table, role) and table.ownership:
                sure = 0.66 if "".join(table.noun).endswith(name) else 0.5
                if table.noun[0] == source.noun[0]:
                    sure += 0.05
                yield from _into(table, column, rest, trust * sure, "names in part the table of")
        if len(name) > 2 and marker in SURROGATES:
            for table in nearby.by_initial.find(name[0]):
                if _may_refer(source, table, role) and abbreviates(rest, table.noun):
                    yield from _into(table, column, rest, trust * 0.62, "abbreviates the table of")


def by_role(source: Profile, column: Field, nearby: Neighbourhood) -> Iterator[Candidate]:
    """`parent_id` stays in its own table, and `created_by` names a person."""
    stem = column.stem
    if not stem or (column.marker and column.marker not in SURROGATES):
        return
    name = "".join(stem)
    if source.key and column.marker and name in _HIERARCHY:
        yield Candidate(source, source.key, 0.75, "suggests a hierarchy on")
    if name in _SUPERIORS:
        people, trust = _STAFF, 0.6
    elif stem[-1] == "by" or (column.marker and name in _ACTORS):
        people, trust = _PEOPLE, 0.55 if column.marker or column.family == "integer" else 0.4
    else:
        return
    for kind in people:
        for table in nearby.by_noun.find(kind):
            if table.key:
                yield Candidate(table, table.key, trust, "names a role of the people in")


def across_namespaces(source: Profile, column: Field, catalog: Directory) -> Iterator[Candidate]:
    """Only a table's full name with a key's ending reaches beyond its namespace."""
    if column.marker in ("", "name") or not _FOREIGN.isdisjoint(column.stem):
        return
    for cut in range(len(column.stem)):
        rest = column.stem[cut:]
        tables = catalog.near("".join(rest), source.namespace)
        for table in tables:
            # A namespace with a table like the source is another copy, tenant or system.
            if catalog.holds(table.namespace, source.noun):
                continue
            shared = len(traits(table.namespace) & traits(source.namespace))
            trust = (0.62 if cut else 0.7) + 0.03 * min(shared, 4)
            yield from _into(table, column, rest, trust, "names the table of")
        if tables:
            return


def by_comment(
    source: Profile, column: Field, mention: Mention, nearby: Neighbourhood, catalog: Directory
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
            reason = "has a comment that points to"
            target = next((f for f in table.fields if f.name.lower() == named), None)
            if target:
                yield Candidate(table, target, trust, reason)
            # The comment may be older than a rename, or its first word may not be a table at all.
            elif column.marker and table is not source:
                yield from _into(table, column, column.stem, trust * 0.9, reason)


def _may_refer(source: Profile, table: Profile, role: Words) -> bool:
    """A table refers to itself only in a role such as `parent_category_id`."""
    return table is not source or not (_HIERARCHY.isdisjoint(role) and _SUPERIORS.isdisjoint(role))


def _into(
    table: Profile, column: Field, stem: Words, trust: float, reason: str
) -> Iterator[Candidate]:
    """The column of a named table that `column` would match: its namesake, or else the key."""
    marker, key = column.marker, table.key
    if not marker:
        if key and column.family == key.family != "time":
            yield Candidate(table, key, trust * 0.7, reason)
        elif key and column.family != "time":
            yield Candidate(table, key, trust * 0.6, reason)
        return
    spellings = ("".join(stem) + marker, marker)
    if key and key.spelling in spellings:
        yield Candidate(table, key, trust, reason)
    elif namesake := next((f for f in table.fields if f.spelling in spellings), None):
        yield Candidate(table, namesake, trust * (0.85 if marker in SURROGATES else 0.5), reason)
    elif key and marker != "name":
        alike = marker == key.marker or (marker in SURROGATES and kinship(key.stem, table.noun))
        yield Candidate(table, key, trust * (0.85 if alike else 0.6), reason)
