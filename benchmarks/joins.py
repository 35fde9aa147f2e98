"""How well `joins` finds the declared foreign keys of five public suites.

    python -m benchmarks.joins

Each suite is one catalog. A join counts only with the right direction and both columns, and one
that leaves its namespace counts against precision where the suite's keys never do.
"""

from statistics import mean

from benchmarks import suites

_HEADER = ("Suite", "Precision", "Recall", "F1", "Tuning half", "Held-out half")


def measure(suite: str, *, blank: bool) -> tuple[float, float, float, float | None, float | None]:
    """Precision, recall and F1, then the F1 of each half that has labels."""
    scope = set(suites.meta(suite)["join_namespaces"])
    gold = {(row["from"], row["to"]) for row in suites.rows(suite, "joins")}
    with suites.synced(suite, keys=not blank, docs=not blank) as lakehouse:
        joins = lakehouse.joins(limit=0)
    found = {(j.source, j.target) for j in joins if j.source.partition(".")[0] in scope}
    return (*suites.score(found, gold), *suites.halves(found, gold))


def main() -> None:
    for blank in (False, True):
        print("\nKeys and docs blanked\n" if blank else "As published\n")
        results = {suite: measure(suite, blank=blank) for suite in suites.JOIN_SUITES}
        columns = zip(*results.values(), strict=True)
        results["Mean"] = tuple(mean(x for x in column if x is not None) for column in columns)
        suites.print_scores(_HEADER, results)


if __name__ == "__main__":
    main()
