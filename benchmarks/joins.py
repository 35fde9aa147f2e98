"""How well `joins` finds the declared foreign keys of five public suites.

    python -m benchmarks.joins [--data FOLDER]

Each suite is one catalog. A join counts only with the right direction and both columns, and one
that leaves its namespace counts against precision where the suite's keys never do.
"""

from statistics import mean

from benchmarks.quality import data_parser, print_scores
from tests.support import scores, suites

_HEADER = ("Suite", "Precision", "Recall", "F1", "Tuning half", "Held-out half")


def main() -> None:
    data_parser(__doc__).parse_args()
    for blank in (False, True):
        print("\nKeys and docs blanked\n" if blank else "As published\n")
        results = {suite: scores.joins(suite, blank=blank) for suite in suites.JOIN_SUITES}
        columns = zip(*results.values(), strict=True)
        results["Mean"] = tuple(mean(x for x in column if x is not None) for column in columns)
        print_scores(_HEADER, results)


if __name__ == "__main__":
    main()
