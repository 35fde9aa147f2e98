"""How `find`, `joins` and the flags of personal data are scored on the public suites."""

import zlib

from cognee_iceberg import Lakehouse
from tests.support import suites

TOP = 10
# Fideslang's categories in our terms. The first prefix that fits is taken.
_CATEGORIES = {
    "user.name": "name",
    "user.contact.email": "email",
    "user.contact.phone_number": "phone",
    "user.contact.fax_number": "phone",
    "user.contact.address": "address",
    "user.location": "location",
    "user.demographic": "demographic",
    "user.device": "device",
    "user.financial": "financial",
}


def answered(lakehouse: Lakehouse, question: suites.Row) -> bool:
    """Whether `find` gives every table that the question needs."""
    found = {hit.name for hit in lakehouse.find(question["question"], limit=TOP)}
    return found.issuperset(question["tables"])


def joins(suite: str, *, blank: bool) -> tuple[float, float, float, float | None, float | None]:
    """Precision, recall and F1, then the F1 of each half that has labels."""
    scope = set(suites.meta(suite)["join_namespaces"])
    gold = {(row["from"], row["to"]) for row in suites.rows(suite, "joins")}
    with suites.synced(suite, keys=not blank, docs=not blank) as lakehouse:
        joins = lakehouse.joins(limit=0)
    found = {(j.source, j.target) for j in joins if j.source.partition(".")[0] in scope}
    return (*score(found, gold), *halves(found, gold))


def personal_data() -> dict[str, tuple]:
    """The same scores for any flag, and for each category."""
    suite = suites.PERSONAL_DATA_SUITE
    labels = {(row["table"], row["column"]): row for row in suites.rows(suite, "pii")}
    with suites.synced(suite) as lakehouse:
        flags = {
            (table.name, suites.flat_name(column.name)): column.personal_data.category
            for table in lakehouse.tables(personal_data=True)
            for column in lakehouse.show(table.name).columns
            if column.personal_data
        }
    found = {key: category for key, category in flags.items() if key in labels}
    gold = {key: _category(row["categories"]) for key, row in labels.items() if row["core"]}
    pairs = {"Any": (set(found), set(gold))} | {
        name: ({k for k in found if found[k] == name}, {k for k in gold if gold[k] == name})
        for name in dict.fromkeys(_CATEGORIES.values())
    }
    return {name: (*score(*pair), *halves(*pair)) for name, pair in pairs.items()}


def held_out(name: str) -> bool:
    """Whether a name's namespace is in the half whose labels were not looked at while tuning."""
    return zlib.crc32(name.partition(".")[0].encode()) % 2 == 1


def score(found: set, gold: set) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    hits = len(found & gold)
    return (
        hits / (len(found) or 1),
        hits / (len(gold) or 1),
        2 * hits / (len(found) + len(gold) or 1),
    )


def halves(found: set[tuple], gold: set[tuple]) -> list[float | None]:
    """F1 on the tuning half and on the held-out half, of tuples that open with a name."""
    scores = []
    for side in (False, True):
        ours, theirs = ({x for x in each if held_out(x[0]) == side} for each in (found, gold))
        scores.append(score(ours, theirs)[2] if theirs else None)
    return scores


def _category(labels: list[str]) -> str | None:
    fitting = (ours for start, ours in _CATEGORIES.items() for x in labels if x.startswith(start))
    return next(fitting, None)
