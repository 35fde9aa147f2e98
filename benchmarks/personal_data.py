"""How well personal data is flagged, against the `core` labels of the Fides data maps.

    python -m benchmarks.personal_data [--data FOLDER]

Only labelled columns are scored. A category's row counts a flag only if its category is right too.
"""

from benchmarks.quality import data_parser, print_scores
from tests.support import scores

_HEADER = ("Category", "Precision", "Recall", "F1", "Tuning half", "Held-out half")
if __name__ == "__main__":
    data_parser(__doc__).parse_args()
    print_scores(_HEADER, scores.personal_data())
