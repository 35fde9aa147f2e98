"""How well volume anomalies match labelled incidents, and how often healthy tables raise one.

python -m benchmarks.volumes [--data FOLDER]
"""

from benchmarks.quality import data_parser
from tests.support.volumes import (
    NOISES,
    SEEN_LAST,
    TUNING,
    caught,
    false_alarms,
    score,
    synced,
    three_deviations,
)


def main() -> None:
    data_parser(__doc__).parse_args()
    print(
        "| Method | Windows caught | False alarms | F1 | AAPL, FB, taxi | CRM, KO |\n"
        + "|---" * 6
        + "|"
    )
    for method, flags in {
        "Synced every day": synced(daily=True),
        "Synced every 90 days": synced(daily=False),
        "3 deviations, the 14 days before": three_deviations(),
        "The same, from the fourth day on": three_deviations(start=3),
        "3 deviations, 14 days with the day itself": three_deviations(includes_day=True, start=13),
    }.items():
        found, windows, false, f1 = score(flags)
        halves = " | ".join(f"{score(flags, half)[3]:.2f}" for half in (TUNING, SEEN_LAST))
        print(f"| {method} | {found} of {windows} | {false} | {f1:.2f} | {halves} |")

    scales = (0.02, 0.25, 0.5, 2, 10)
    header = ("Noise", "Firm", "Any", "3 deviations", *(f"{scale:.0%}" for scale in scales))
    print(f"\n| {' | '.join(header)} |\n" + "|---" * len(header) + "|")
    for noise in NOISES:
        alarms = (f"{share:.1%}" for share in false_alarms(noise, range(100, 130)))
        found = (f"{caught(noise, range(100, 103), scale):.0%}" for scale in scales)
        print(f"| {' | '.join((noise, *alarms, *found))} |")


if __name__ == "__main__":
    main()
