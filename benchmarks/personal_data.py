"""How well personal data is flagged, against the `core` labels of the Fides data maps.

    python -m benchmarks.personal_data

Only labelled columns are scored. A category's row counts a flag only if its category is right too.
"""

from benchmarks import suites

_HEADER = ("Category", "Precision", "Recall", "F1", "Tuning half", "Held-out half")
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


def measure() -> dict[str, tuple]:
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
    return {name: (*suites.score(*pair), *suites.halves(*pair)) for name, pair in pairs.items()}


def _category(labels: list[str]) -> str | None:
    fitting = (ours for start, ours in _CATEGORIES.items() for x in labels if x.startswith(start))
    return next(fitting, None)


if __name__ == "__main__":
    suites.print_scores(_HEADER, measure())
