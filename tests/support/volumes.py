"""Labelled and healthy series of loads, to score volume anomalies on.

Five count series of the Numenta Anomaly Benchmark are summed by day, and each day is one commit.
A labelled window is caught if a day that overlaps it is flagged. Any other flagged day is a false
alarm. Precision is caught windows over those plus false alarms.
"""

import asyncio
import csv
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, date, datetime, time
from itertools import product
from math import sqrt
from pathlib import Path
from random import Random
from statistics import mean, stdev
from tempfile import TemporaryDirectory

from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.analysis.signals import commit_signals
from cognee_iceberg.metadata.tallies import day, every_tally, merged
from tests.support.forge import Forge
from tests.support.shared import data_file
from tests.support.writers import TableWriter

TUNING = ("Twitter_volume_AAPL", "Twitter_volume_FB", "nyc_taxi")
SEEN_LAST = ("Twitter_volume_CRM", "Twitter_volume_KO")
"""Held out from all but the threshold for tentative spikes."""
SERIES = TUNING + SEEN_LAST

Flags = dict[str, set[date]]


def daily_counts(series: str) -> dict[date, int]:
    """Without the first and last day, which most of the series cover only in part."""
    counts = Counter[date]()
    with data_file(f"volumes/{series}.csv").open() as file:
        for row in csv.DictReader(file):
            counts[date.fromisoformat(row["timestamp"][:10])] += int(row["value"])
    return dict(list(counts.items())[1:-1])


def beyond_three_deviations(counts: list[int], includes_day: bool, start: int) -> Iterator[int]:
    for index in range(start, len(counts)):
        end = index + includes_day
        window = counts[max(end - 14, 0) : end]
        if abs(counts[index] - mean(window)) > 3 * stdev(window):
            yield index


def three_deviations(*, includes_day: bool = False, start: int = 14) -> Flags:
    """`start` is how many days it waits before it judges one."""
    flags = {}
    for series in SERIES:
        days, counts = map(list, zip(*daily_counts(series).items(), strict=True))
        flags[series] = {days[at] for at in beyond_three_deviations(counts, includes_day, start)}
    return flags


def synced(*, daily: bool) -> Flags:
    """The days that `commits` flags. With `daily`, in a sync on that day, before any later one."""
    flags: Flags = {series: set() for series in SERIES}
    writers = {series: TableWriter(seed=series) for series in SERIES}
    counts = {series: list(daily_counts(series).items()) for series in SERIES}
    longest = max(map(len, counts.values()))
    # `commits` lists the newest 100, so even the rarer syncs come every 90 days.
    step = 1 if daily else 90
    with TemporaryDirectory() as folder:
        catalog, home = Forge(Path(folder) / "lake"), Path(folder) / "home"
        for start in range(0, longest, step):
            due = [series for series in SERIES if counts[series][start:]]
            for series in due:
                for when, rows in counts[series][start : start + step]:
                    writers[series].now = datetime.combine(when, time(23), UTC)
                    writers[series].append(rows)
                catalog.put(f"counts.{series}", writers[series].metadata)
            asyncio.run(sync("lake", properties=catalog.properties, cognee=False, home=home))
            for series in due:
                new = len(counts[series][start : start + step])
                commits = Lakehouse(home=home).commits(f"counts.{series}", limit=new)
                flags[series] |= {c.at.date() for c in commits if "volume_anomaly" in c.flags}
    return flags


def score(flags: Flags, among: Iterable[str] = SERIES) -> tuple[int, int, int, float]:
    """Windows caught, windows in all, false alarms and F1."""
    labels = json.loads(data_file("volumes/windows.json").read_text())
    caught = windows = false = 0
    for series in among:
        spans = [[date.fromisoformat(end[:10]) for end in span] for span in labels[f"{series}.csv"]]
        windows += len(spans)
        caught += sum(any(a <= at <= b for at in flags[series]) for a, b in spans)
        false += sum(not any(a <= at <= b for a, b in spans) for at in flags[series])
    return caught, windows, false, 2 * caught / (caught + windows + false)


NOISES: dict[str, Callable[[Random, float], float]] = {
    "Poisson, 30 rows": lambda random, size: _poisson(random, 30 * size),
    "Poisson, 2,000 rows": lambda random, size: _poisson(random, 2000 * size),
    **{
        f"Lognormal, {spread:.0%}": lambda random, size, spread=spread: (
            2000 * size * random.lognormvariate(0, spread)
        )
        for spread in (0.05, 0.1, 0.2, 0.3, 0.5)
    },
}
WEEKS = ((1,) * 7, (1, 1, 1, 1, 1, 0.3, 0.25), (1.6, 1, 1, 1, 1.2, 0.7, 0.6), (1,) * 5 + (0, 0))
TRENDS = (1, 1.03, 0.99)
WRITES = ((TableWriter.append, 1), (TableWriter.overwrite, 1), (TableWriter.append, 4))


def healthy(noise: str, seeds: range) -> Iterator[tuple[TableWriter, Callable[[float], str]]]:
    """Tables with four weeks of loads, each with a function that makes one more, scaled."""
    for seed, week, trend, (write, per_day) in product(seeds, WEEKS, TRENDS, WRITES):
        random = Random(f"{noise} {seed} {week} {trend} {write.__name__} {per_day}")
        writer = TableWriter().wait(days=random.randrange(7))
        size, loads = 1.0, 0
        while loads < 28 * per_day or not week[writer.now.weekday()]:
            if share := week[writer.now.weekday()]:
                write(writer, round(NOISES[noise](random, size * share)))
            size, loads = size * trend ** (1 / per_day), loads + 1
            writer.wait(days=1 / per_day)
        rows = NOISES[noise](random, size * week[writer.now.weekday()])
        yield writer, lambda scale, w=writer, write=write, rows=rows: write(w, round(rows * scale))


def false_alarms(noise: str, seeds: range) -> tuple[float, float, float]:
    """The share of healthy tables with a firm signal, with any, and beyond three deviations."""
    firm, some, deviating = [], [], []
    for writer, _ in healthy(noise, seeds):
        activity = writer.activity()
        signals, days = commit_signals(activity), merged(every_tally(activity), day)
        firm.append(any(not signal.tentative for signal in signals))
        some.append(bool(signals))
        counts = [tally.added or tally.after or 0 for tally in days[:-1]]
        deviating.append(any(beyond_three_deviations(counts, False, 14)))
    return mean(firm), mean(some), mean(deviating)


def caught(noise: str, seeds: range, scale: float) -> float:
    """The share of tables on which the next load is flagged at once, if it is off by `scale`."""
    return mean(
        load(scale) in {signal.commit for signal in commit_signals(writer.activity())}
        for writer, load in healthy(noise, seeds)
    )


def _poisson(random: Random, expected: float) -> float:
    if expected > 200:
        return random.gauss(expected, sqrt(expected))
    count, elapsed = 0, random.expovariate(1)
    while elapsed < expected:
        count, elapsed = count + 1, elapsed + random.expovariate(1)
    return count
