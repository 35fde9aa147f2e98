"""Which counts in a series lie far from what the counts before them lead one to expect.

It works on logarithms, so that half and double are equally far, whatever a table's size.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp, expm1, log, log1p, sqrt
from statistics import median

from cognee_iceberg.model import Value

LEAST_HISTORY = 3
LEAST_ROWS = 50
"""A smaller difference is never an outlier."""
DEVIATIONS = 5.0
NEW_LEVEL_AFTER = 3
"""So many outliers in a row, all on one side, become the baseline."""
UNSEEN_WEEKEND_RATIO = 10
"""A table's first weekend must differ by this much, since many are quiet then."""

_LEVEL_WINDOW = 14
_SPREAD_WINDOW = 56
_WEEKS = 8
# A few counts can agree by chance, so the spread starts from a guess that soon loses its weight.
_GUESSED_SPREAD, _GUESS_WEIGHT = 0.25, 1.0
_MAD_TO_DEVIATION = 1.4826


class Outlier(Value, frozen=True):
    index: int
    expected: int
    high: bool
    streak: int
    """1 for the first of several in a row."""
    by_weekday: bool
    """Whether its weekday changed what was expected."""


def outliers(counts: Sequence[int], days: Sequence[int] | None, ratio: float) -> Iterator[Outlier]:
    """Those that are off by the factor `ratio` at least. `days` are the counts' date ordinals."""
    if len(counts) <= LEAST_HISTORY or max(counts) < max(ratio * min(counts), LEAST_ROWS):
        return
    logs = [log1p(count) for count in counts]
    effects, peers = _weekday_effects(logs, days) if days else ([0.0] * len(logs), None)
    series = _Series([value - effect for value, effect in zip(logs, effects, strict=True)])
    normal, former, streak = list(range(LEAST_HISTORY)), list[int](), list[int]()

    def far(index: int, level: float, effect: float) -> bool:
        least, expected = ratio, expm1(level + effect)
        if days and peers and not peers[index] and days[index] % 7 in (6, 0):
            least = UNSEEN_WEEKEND_RATIO
        distance = abs(logs[index] - level - effect)
        return (
            distance >= log(least)
            and abs(counts[index] - expected) >= LEAST_ROWS
            and distance >= series.tolerance(index, exp(level + effect))
        )

    for index in range(LEAST_HISTORY, len(logs)):
        level, effect = series.level(normal, index), effects[index]
        # A single other week may itself have been the incident.
        doubtful = peers and peers[index] == 1 and not far(index, level, 0)
        if doubtful:
            series.values[index] = logs[index]
        if doubtful or not far(index, level, effect):
            normal.append(index)
            streak = []
        elif former and not far(index, series.level(former, former[-1] + 1), effect):
            normal, former, streak = [*former, index], [], []
        else:
            high = series.values[index] > level
            same_side = streak and (series.values[streak[-1]] > level) == high
            streak = [*streak, index] if same_side else [index]
            expected = max(round(expm1(level + effect)), 0)
            yield Outlier(index, expected, high, len(streak), bool(effect))
            if len(streak) == NEW_LEVEL_AFTER:
                normal, former, streak = streak, normal, []


class _Series:
    """Predicts by the recent median, or by the last value and the trend if that errs less."""

    def __init__(self, values: list[float]) -> None:
        self.values = values
        steps = [after - before for before, after in pairwise(values)]
        self._trend = median(steps)
        by_trend = [abs(step - self._trend) for step in steps[1:]]
        by_median = [
            abs(values[index] - median(values[max(index - _LEVEL_WINDOW, 0) : index]))
            for index in range(2, len(values))
        ]
        self._drifts = median(by_trend) < 0.7 * median(by_median)
        self._errors = by_trend if self._drifts else by_median

    def level(self, normal: list[int], index: int) -> float:
        if self._drifts:
            return self.values[normal[-1]] + self._trend * (index - normal[-1])
        return median([self.values[each] for each in normal[-_LEVEL_WINDOW:]])

    def tolerance(self, index: int, expected: float) -> float:
        own, half = index - 2, _SPREAD_WINDOW // 2
        start = max(min(own - half, len(self._errors) - _SPREAD_WINDOW), 0)
        errors = self._errors[start:own] + self._errors[own + 1 : start + _SPREAD_WINDOW]
        # Errors far beyond the usual one are incidents, which must not hide the next.
        limit = 3.5 * max(_MAD_TO_DEVIATION * sorted(errors)[(len(errors) - 1) // 2], 0.1)
        squares = [error**2 for error in errors if error <= limit]
        weight = len(squares) + _GUESS_WEIGHT
        variance = (sum(squares) + _GUESS_WEIGHT * _GUESSED_SPREAD**2) / weight
        # Counts vary by their square root at least, and a spread from few values may be too low.
        return DEVIATIONS * sqrt(max(variance, 1 / expected)) * (1 + 2 / weight)


def _weekday_effects(logs: list[float], days: Sequence[int]) -> tuple[list[float], list[int]]:
    """How far each count's weekday lies from its week in other weeks, and how many those are."""
    starts = (max(min(index - 3, len(logs) - 7), 0) for index in range(len(logs)))
    offsets = [value - median(logs[at : at + 7]) for value, at in zip(logs, starts, strict=True)]
    noise = _MAD_TO_DEVIATION * median(map(abs, offsets))
    by_weekday = defaultdict(list)
    for index, day in enumerate(days):
        by_weekday[day % 7].append(index)
    effects, peers = [0.0] * len(logs), [0] * len(logs)
    for indexes in by_weekday.values():
        seen = [offsets[index] for index in indexes]
        for place, index in enumerate(indexes):
            start = max(place - _WEEKS, 0)
            others = seen[start:place] + seen[place + 1 : start + _WEEKS + 1]
            peers[index] = len(others)
            # Of two weeks, the one nearer to no effect is believed.
            effect = median([*others, 0] if len(others) in (0, 2) else others)
            if abs(effect) * sqrt(len(others)) > 2 * noise:
                effects[index] = effect
    return effects, peers
