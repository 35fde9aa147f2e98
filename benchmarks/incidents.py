"""How often `diagnose` names the planted fault first, and how often it blames a healthy pipeline.

python -m benchmarks.incidents [tuning] [seeds] [kinds] [later]

The pipelines are written once, into the system's temporary folder, and kept for the next run.
"""

import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from tests.support.incidents.generate import (
    HELD_OUT_KINDS,
    HELD_OUT_SEEDS,
    LATER_SEEDS,
    TUNING,
    generate,
)
from tests.support.incidents.score import ask, is_right

SETS = {"tuning": TUNING, "seeds": HELD_OUT_SEEDS, "kinds": HELD_OUT_KINDS, "later": LATER_SEEDS}
ROOT = Path(gettempdir()) / "incidents"


def measure(name: str, stats: bool) -> str:
    outcomes: dict[str, list[bool]] = {"seen": [], "unseen": [], "healthy": []}
    for seed in SETS[name]:
        case = generate(seed, ROOT)
        with TemporaryDirectory() as home:
            found = ask(case, ROOT, Path(home), stats=stats)
        group = "unseen" if case.needs_stats and not stats else "seen"
        outcomes[group if case.fault else "healthy"].append(right := is_right(case, found))
        if not right and group == "seen":
            first = [(cause.table, cause.column, cause.kind) for cause in found.causes[:2]]
            print(f"  {seed}: {case.fault} in {case.cause_table}; got {first}", file=sys.stderr)
    outcomes["healthy"] = [not right for right in outcomes["healthy"]]
    cells = (f"{sum(each)} of {len(each)}" if each else "" for each in outcomes.values())
    return f"| {name} | {'yes' if stats else 'no'} | {' | '.join(cells)} |"


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="pyiceberg")
    print("| Set | `--stats` | Right | Right, of those that need statistics | Healthy but blamed |")
    print("|---" * 5 + "|")
    for name in sys.argv[1:] or SETS:
        for stats in (True, False):
            print(measure(name, stats), flush=True)
