"""Columns that went null, judged against their own past."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import exp, lgamma, log, sqrt
from statistics import median
from typing import NamedTuple

from cognee_iceberg.analysis.duplicates import Detection
from cognee_iceberg.model import Change, Column, Table
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.statistics import STATISTICS, ColumnStats, Load, ManifestLog
from cognee_iceberg.text import counted

BASELINE_LOADS = 21
LEAST_RISE = 0.1
"""Over the usual highest null rate."""
LEAST_ODDS_RATIO = 4
LEAST_RISE_IN_TABLE = 0.02
"""For a table that is rewritten whole, and whose column never had a null."""
CHANCE = 1e-6
"""A spike must be less likely than this, at the usual rate."""

_FEW_LOADS, _MANY_ROWS, _STEADY_REWRITES, _HABITUAL = 3, 100, 5, 3
_WEEK, _ABOUT = timedelta(weeks=1), timedelta(hours=12)


class _Sample(NamedTuple):
    """One column in one load, beside the rows that the load replaced."""

    load: Load
    field: tuple[str | None, int]
    rows: int
    nulls: int
    old_rows: int = 0
    old_nulls: int = 0
    whole: bool = False
    """Whether these are all the rows of the table."""

    @property
    def rate(self) -> float:
        return self.nulls / self.rows


@dataclass
class _Spike:
    past: Sequence[_Sample]
    ceiling: float
    samples: list[_Sample] = field(default_factory=list)
    confirmed: int = 0
    """How many of the samples it took to rule out chance."""
    cleared_at: datetime | None = None

    @property
    def at(self) -> datetime:
        return self.samples[0].load.at


def null_spikes(
    table: Table, log: ManifestLog, stats: Mapping[str, ColumnStats], changes: Sequence[Change]
) -> Iterator[Detection]:
    """`stats` are those of the whole table now, for the columns that can be counted."""
    ids = {key: {name: id for id, name in s.names.items()} for key, s in log.schemas.items()}
    for column in table.columns:
        # A field is followed through renames. Before it existed, its name's past is its own.
        fields = {
            key: (schema.table_uuid, column.id)
            if schema.table_uuid == table.uuid and column.id in schema.names
            else (schema.table_uuid, ids[key].get(column.name, -1))
            for key, schema in log.schemas.items()
        }
        samples = list(_samples(log.loads, fields))
        found = [*_in_loads(column, samples)] if any(s.nulls for s in samples) else []
        added = _added_again(column, table, samples, stats.get(column.name), changes)
        if added:
            found = [added, *(d for d in found if d.signal.at < added.signal.at)]
        yield from found


def _samples(
    loads: Iterable[Load], fields: Mapping[str, tuple[str | None, int]]
) -> Iterator[_Sample]:
    last: _Sample | None = None
    old_rows = old_nulls = 0
    for load in loads:
        key = fields[load.schema]
        if key[1] in load.removed_nulls:
            old_rows += load.removed_rows
            old_nulls += load.removed_nulls[key[1]]
        if not load.rows:  # pyiceberg overwrites with a delete and then an append.
            continue
        if load.whole and not old_rows and last and last.whole:  # A rebuild removes no file.
            old_rows, old_nulls = last.rows, last.nulls
        if (nulls := load.nulls.get(key[1])) is not None:
            last = _Sample(load, key, load.rows, nulls, old_rows, old_nulls, load.whole)
            yield last
        old_rows = old_nulls = 0


def _in_loads(column: Column, samples: Sequence[_Sample]) -> Iterator[Detection]:
    as_loaded = [sample for sample in samples if not _only_moves_rows(sample)]
    found = [(spike, "rows") for spike in _unusual(as_loaded)]
    if any(sample.old_rows for sample in samples):
        found += [(spike, "new rows") for spike in _unusual(list(_newest_rows(samples)))]
    last: _Spike | None = None
    for spike, rows in sorted(found, key=lambda pair: pair[0].at):
        if last and not (last.cleared_at and last.cleared_at <= spike.at):
            continue
        last, onset = spike, spike.samples[: spike.confirmed]
        first = onset[0].load
        where = "commit" if len(onset) == 1 else f"{len(onset)} loads from commit"
        evidence = (
            f"{column.name} is null in {sum(s.nulls for s in onset):,} of "
            f"{sum(s.rows for s in onset):,} {rows} ({_rate(onset):.1%}) of {where} "
            f"{first.commit}, against {_rate(spike.past):.1%} in the "
            f"{counted(len(spike.past), 'load')} before"
        )
        if spike.cleared_at:
            evidence += f"; it lasted {counted(len(spike.samples), 'load')}"
        signal = Signal(
            "null_spike", first.at, evidence, first.commit, spike.cleared_at, source=STATISTICS
        )
        yield Detection(column.name, signal, [sample.load for sample in (*spike.past, *onset)])


def _only_moves_rows(sample: _Sample) -> bool:
    """An update of a few rows rewrites their files, with whatever nulls those held."""
    return (
        not sample.whole
        and sample.rows <= min(sample.old_rows, sample.load.removed_rows)
        and abs(sample.rate - sample.old_nulls / sample.old_rows) < LEAST_RISE / 2
    )


def _newest_rows(samples: Iterable[_Sample]) -> Iterator[_Sample]:
    """What each rewrite added to the rows that it replaced."""
    steady = 0
    for sample in samples:
        if not (sample.whole or sample.load.removed_rows):  # An append, perhaps after an expiry.
            yield sample
            continue
        rows, nulls = sample.rows - sample.old_rows, sample.nulls - sample.old_nulls
        # If the old rows' nulls come and go, only a rise beyond their noise is the new rows'.
        trusted = steady >= (_STEADY_REWRITES if sample.old_nulls else _FEW_LOADS)
        noise = 0 if trusted else 5 * sqrt(2 * sample.old_nulls + 2)
        if rows > 0 and not 0 < nulls <= noise:
            yield _Sample(sample.load, sample.field, rows, min(max(nulls, 0), rows))
        elif rows <= 0 and -nulls * 2 > sample.old_nulls:  # A repair.
            yield _Sample(sample.load, sample.field, sample.rows, sample.nulls)
        steady = steady + 1 if 0 <= nulls <= rows else -BASELINE_LOADS


def _spikes(samples: Sequence[_Sample]) -> list[_Spike]:
    """Runs of loads above the usual rate. Small loads add up until they rule out chance."""
    found: list[_Spike] = []
    usual: list[_Sample] = []
    calm: list[_Sample] = []
    spike: _Spike | None = None
    for sample in samples:
        if not spike:
            past = usual[-BASELINE_LOADS:]
            if sum(each.rows for each in past) < _MANY_ROWS:
                past = usual[:]
            ceiling = _ceiling(past, sample)
            if sample.rate < ceiling or _held_them_before(sample):
                usual.append(sample)
                continue
            spike = _Spike(past, ceiling)
        if sample.rate >= spike.ceiling:
            spike.samples += [*calm, sample]
            calm = []
            # The same few nulls in each version of a table are no new evidence.
            evidence = [sample] if sample.whole and sample.rate < 0.5 else spike.samples
            if not spike.confirmed and _chance(evidence, spike.past) < CHANCE:
                spike.confirmed = len(spike.samples)
                found.append(spike)
        else:
            calm.append(sample)
            if not spike.confirmed:
                usual += [*spike.samples, *calm]
                spike, calm = None, []
            elif _has_ended(spike, calm):
                spike.cleared_at = calm[0].load.at
                usual += calm
                spike, calm = None, []
    return found


def _held_them_before(sample: _Sample) -> bool:
    return bool(sample.old_rows) and sample.rate < sample.old_nulls / sample.old_rows + 0.01


def _ceiling(past: Sequence[_Sample], sample: _Sample) -> float:
    """The null rate from which a load is unusual. Above 1, none is."""
    if len(past) < _FEW_LOADS:
        filled = sum(s.rows for s in past) >= _MANY_ROWS and _rate(past) <= LEAST_RISE / 2
        return 0.95 if filled else 2
    if sample.whole and not any(s.nulls for s in past):
        return LEAST_RISE_IN_TABLE
    rates = sorted(s.rate for s in past)
    high = rates[-1 - len(rates) // 10]
    if high > 0.95:
        return 2
    # A sparse column has little room to rise: it must lose nine in ten of its values.
    rise = max(min(LEAST_RISE, 0.9 * (1 - high)), 2 * (high - median(rates)))
    return max(high + rise, LEAST_ODDS_RATIO * high / (1 + (LEAST_ODDS_RATIO - 1) * high))


def _chance(now: Sequence[_Sample], past: Sequence[_Sample]) -> float:
    """Of so many nulls or more, if the rate had not changed: a bound on the beta-binomial tail."""
    rows, nulls = sum(s.rows for s in now), sum(s.nulls for s in now)
    a = sum(s.nulls for s in past) + 0.5
    b = sum(s.rows - s.nulls for s in past) + 0.5
    ways = -log(rows + 1) - _log_beta(nulls + 1, rows - nulls + 1)
    exactly = exp(ways + _log_beta(a + nulls, b + rows - nulls) - _log_beta(a, b))
    step = (rows - nulls) * (a + nulls) / ((nulls + 1) * max(b + rows - nulls - 1, 0.5))
    return exactly / (1 - step) if step < 1 else 1


def _has_ended(spike: _Spike, calm: Sequence[_Sample]) -> bool:
    """One row with a value does not end a spike in which half the rows have one."""
    return _chance(spike.samples, calm) < 0.01 or len(calm) >= BASELINE_LOADS


def _unusual(samples: Sequence[_Sample]) -> Iterator[_Spike]:
    """Spikes that keep coming back, as on weekends or from a second writer, are a habit."""
    spikes = _spikes(samples)
    for spike in spikes:
        alike = [
            other
            for other in spikes
            if other is not spike
            and abs(_rate(other.samples) - _rate(spike.samples)) < 2 * LEAST_RISE
            and len(spike.samples) <= 2 * len(other.samples) + 1
        ]
        weekly = any(abs(abs(spike.at - other.at) - _WEEK) < _ABOUT for other in alike)
        if len(alike) < _HABITUAL and not (weekly and _every_week(spike, samples)):
            yield spike


def _every_week(spike: _Spike, samples: Sequence[_Sample]) -> bool:
    """Whether each week of the column's past had such a load at that time."""
    weeks = defaultdict(list)
    for sample in samples:
        week = round((sample.load.at - spike.at) / _WEEK)
        if (distance := abs(sample.load.at - spike.at - week * _WEEK)) < _ABOUT:
            weeks[week].append((distance, sample.rate))
    earlier = range(-((spike.at - samples[0].load.at) // _WEEK), 0)
    return all(min(weeks[week], default=(0, 0))[1] >= spike.ceiling for week in {*weeks, *earlier})


def _added_again(
    column: Column,
    table: Table,
    samples: Sequence[_Sample],
    stats: ColumnStats | None,
    changes: Sequence[Change],
) -> Detection | None:
    """A new field under an old name reads as null in every row that was written before it."""
    past = [s for s in samples if s.field[0] == table.uuid and s.field[1] != column.id]
    past = past[-BASELINE_LOADS:]
    added = [c.at for c in changes if (c.kind, c.column) == ("column_added", column.name)]
    if not (past and added and stats) or (stats.null_fraction or 0) < _rate(past) + LEAST_RISE:
        return None
    evidence = (
        f"{column.name} was added as a new field under an earlier column's name, so older rows "
        f"read as null: {stats.null_fraction:.0%} of the table, against {_rate(past):.1%} in the "
        f"{counted(len(past), 'load')} before"
    )
    own = [s.load for s in samples if s.field == (table.uuid, column.id)][:1]
    at = min([added[-1], *(load.at for load in own)])
    signal = Signal("null_spike", at, evidence, source=STATISTICS)
    return Detection(column.name, signal, [*(sample.load for sample in past), *own])


def _rate(samples: Sequence[_Sample]) -> float:
    return sum(s.nulls for s in samples) / sum(s.rows for s in samples)


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)
