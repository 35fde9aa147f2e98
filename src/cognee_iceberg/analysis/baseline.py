"""Which counts in a series lie far from what the counts before them lead one to expect.

It works on logarithms, so that half and double are equally far, whatever a table's size.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import exp, expm1, log, log1p, sqrt
from statistics import median, median_low

from cognee_iceberg.model import Value

LEAST_HISTORY = 3
LEAST_ROWS = 50
"""A smaller difference is an outlier only as a steep fall."""
NEW_LEVEL_AFTER = 3
"""So many outliers in a row, all on one side, become the baseline."""
FIRST_WEEKEND_RATIO = 10
"""A table's first weekend must differ from its workdays by this much, since many are quiet then."""
BURST_RATIO, BURST_DEVIATIONS = 2, 2.8

_LEVEL_WINDOW, _TREND_WINDOW, _SPREAD_WINDOW = 14, 3, 56
_WEEKS = 8
# A few counts can agree by chance, so the spread starts from a guess that soon loses its weight.
_GUESSED_SPREAD, _LEAST_SPREAD = 0.2, 0.05
_STEEP_FALL_ROWS, _STEEP_FALL_DEVIATIONS = 15, 6
_MAD_TO_DEVIATION = 1.4826
_TRIM = 3


class Threshold(Value, frozen=True):
    """An outlier is off by this factor, and by this many standard deviations."""

    ratio: float
    deviations: float
    bursts: bool = False
    """Whether a rise by `BURST_RATIO` needs fewer deviations."""


class Outlier(Value, frozen=True):
    index: int
    expected: int
    high: bool
    streak: int
    """1 for the first of several in a row."""
    by_weekday: bool
    """Whether its weekday changed what was expected by a tenth or more."""
    tentative: bool
    """True for a burst that so noisy a series can also make by chance."""


def is_weekend(day: int) -> bool:
    return day % 7 in (6, 0)


def outliers(
    counts: Sequence[int], days: Sequence[int] | None, threshold: Threshold
) -> Iterator[Outlier]:
    """`days` are the counts' dates as ordinals, or None where weekdays do not matter."""
    if len(counts) <= LEAST_HISTORY or max(counts) < threshold.ratio * min(counts):
        return
    series = _Series(counts, days, threshold)
    normal, former, streak = list(range(LEAST_HISTORY)), list[int](), list[int]()
    for index in range(LEAST_HISTORY, len(counts)):
        level = series.level(normal, index)
        if not series.is_far(index, level):
            normal.append(index)
            streak = []
        elif former and not series.is_far(index, series.level(former, former[-1] + 1)):
            # What had become the baseline was a long incident, and it is over.
            normal, former, streak = [*former, index], [], []
        else:
            high, effect = series.values[index] > level, series.effects[index]
            same_side = streak and (series.values[streak[-1]] > level) == high
            streak = [*streak, index] if same_side else [index]
            expected = max(round(expm1(level + effect)), 0)
            tentative = not series.is_far(index, level, surely=True)
            yield Outlier(index, expected, high, len(streak), abs(effect) >= 0.1, tentative)
            if len(streak) == NEW_LEVEL_AFTER:
                normal, former, streak = streak, normal, []


class _Series:
    """The logarithms of some counts, less the effect of each one's weekday."""

    def __init__(
        self, counts: Sequence[int], days: Sequence[int] | None, threshold: Threshold
    ) -> None:
        self._counts, self._threshold = counts, threshold
        logs = [log1p(count) for count in counts]
        self.effects = _weekday_effects(logs, days) if days else [0.0] * len(logs)
        self.values = values = [a - b for a, b in zip(logs, self.effects, strict=True)]
        # It predicts by the recent median, or by the last few and the trend if that errs less.
        lag = 7 if len(values) > 21 else 1
        trend = median([b - a for a, b in zip(values, values[lag:], strict=False)]) / lag
        flat, sloped = self._misses(_LEVEL_WINDOW, 0), self._misses(_TREND_WINDOW, trend)
        # Square roots keep one incident from deciding between the two.
        better = sum(sqrt(abs(e)) for e in sloped) < 0.9 * sum(sqrt(abs(e)) for e in flat)
        self._window, self._trend, self._errors = (
            (_TREND_WINDOW, trend, sloped) if better else (_LEVEL_WINDOW, 0.0, flat)
        )

    def level(self, normal: list[int], index: int) -> float:
        values, trend = self.values, self._trend
        return median([values[at] + trend * (index - at) for at in normal[-self._window :]])

    def is_far(self, index: int, level: float, *, surely: bool = False) -> bool:
        threshold, error = self._threshold, self.values[index] - level
        if abs(error) < log(threshold.ratio):
            return False
        expected = exp(level + self.effects[index])
        if not _differ(self._counts[index], max(expected - 1, 0)):
            return False
        steps = [b - a for a, b in pairwise(self._counts[index - LEAST_HISTORY : index + 1])]
        if 0 < max(steps) <= 2.5 * min(steps):  # Steady growth, from next to nothing.
            return False
        own = index - 1
        start = max(min(own - _SPREAD_WINDOW // 2, len(self._errors) - _SPREAD_WINDOW), 0)
        errors = self._errors[start:own] + self._errors[own + 1 : start + _SPREAD_WINDOW]
        least = 1 / sqrt(expected)  # Counts vary by their square root at least.
        # Counts that have all agreed closely have seldom done so by chance.
        widest = max(map(abs, self._errors[start:own]), default=_GUESSED_SPREAD)
        guess = min(max(2 * widest, _GUESSED_SPREAD / 2), _GUESSED_SPREAD)
        if abs(error) >= threshold.deviations * max(_spread(errors, guess), least):
            return True
        if surely or not threshold.bursts or error < log(BURST_RATIO):
            return False
        # Frequent bursts widen the spread, so one is held against the errors below zero alone.
        return error >= BURST_DEVIATIONS * max(_spread([e for e in errors if e < 0]), least)

    def _misses(self, window: int, trend: float) -> list[float]:
        """How far each value but the first is above its prediction."""
        level = [value - trend * index for index, value in enumerate(self.values)]
        return [
            level[index] - median(level[max(index - window, 0) : index])
            for index in range(1, len(level))
        ]


def _differ(count: float, usual: float) -> bool:
    """Whether they are enough rows apart to matter."""
    # The square root of a count that varies only by chance has a standard deviation of a half.
    steep_fall = 2 * (sqrt(usual) - sqrt(count)) >= _STEEP_FALL_DEVIATIONS
    return abs(count - usual) >= (_STEEP_FALL_ROWS if steep_fall else LEAST_ROWS)


def _spread(errors: list[float], guess: float = _GUESSED_SPREAD) -> float:
    """Their standard deviation without incidents, and higher the fewer there are to go by."""
    usual = _MAD_TO_DEVIATION * median_low(list(map(abs, errors)) or [0])
    squares = [error**2 for error in errors if abs(error) <= _TRIM * max(usual, _LEAST_SPREAD)]
    weight = len(squares) + 1
    return sqrt((sum(squares) + guess**2) / weight) * (1 + 4 / weight)


def _weekday_effects(logs: list[float], days: Sequence[int]) -> list[float]:
    """How far each count's weekday lies from its week in other weeks."""
    starts = (max(min(index - 3, len(logs) - 7), 0) for index in range(len(logs)))
    offsets = [value - median(logs[at : at + 7]) for value, at in zip(logs, starts, strict=True)]
    by_weekday, by_part = defaultdict(list), defaultdict(list)
    for index, day in enumerate(days):
        by_weekday[day % 7].append(index)
        by_part[is_weekend(day)].append(offsets[index])
    effects = [0.0] * len(logs)
    for weekday, indexes in by_weekday.items():
        # A few weeks say more of all workdays, or of the weekend, than of any one day.
        shared = median(by_part[is_weekend(weekday)])
        seen = [offsets[index] - shared for index in indexes]
        for place, index in enumerate(indexes):
            start = max(place - _WEEKS, 0)
            others = sorted(seen[start:place] + seen[place + 1 : start + _WEEKS + 1])
            effects[index] = shared + _agreed(others)
            if len(others) < 2:  # The one other week may have been an incident, so both must agree.
                effects[index] = median([0, effects[index], offsets[index]])
    if len(by_part[True]) <= 2:  # A first weekend is taken at its word, within limits.
        usual = median(value for value, day in zip(logs, days, strict=True) if not is_weekend(day))
        for index in (*by_weekday[6], *by_weekday[0]):
            offset = logs[index] - usual
            effects[index] = offset if abs(offset) < log(FIRST_WEEKEND_RATIO) else 0
    return effects


def _agreed(ordered: list[float]) -> float:
    """Their median, shrunk by how much they disagree."""
    if len(ordered) < 2:
        return sum(ordered)
    skipped = len(ordered) // 4
    middle, doubt = median(ordered), (ordered[-1 - skipped] - ordered[skipped]) / 1.5
    return middle - doubt**2 / middle if abs(middle) > doubt else 0
