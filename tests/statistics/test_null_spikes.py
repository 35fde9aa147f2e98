"""`null_spike` on simulated loads: what it must find, and the many things that it must not."""

from datetime import UTC, datetime, timedelta

import pytest
from numpy.random import default_rng

from cognee_iceberg.analysis.nulls import null_spikes
from cognee_iceberg.model import Column, Table
from cognee_iceberg.model.statistics import Load, ManifestLog, SchemaVersion

TABLE = Table("lake", ("a", "t"), (Column(1, "amount", "double"),))
MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
DAYS = 40


def load(day, rows, nulls, old=(0, 0), whole=False):
    counts = {"rows": int(rows), "nulls": {1: int(nulls)}, "whole": whole}
    removed = {"removed_rows": int(old[0]), "removed_nulls": {1: int(old[1])}}
    return Load(commit=str(day), at=MONDAY + timedelta(day), schema="", **counts, **removed)


def appends(random, rates, rows=1000):
    sizes = 1 + random.poisson(rows, len(rates))
    return [load(day, n, random.binomial(n, rates[day])) for day, n in enumerate(sizes)]


def rewrites(loads):
    """The same rows, in a table that each load writes again from the start."""
    old, found = (0, 0), []
    for each in loads:
        new = old[0] + each.rows, old[1] + each.nulls[1]
        found.append(load(int(each.commit), *new, old, whole=True))
        old = new
    return found


def regenerated(loads):
    """Each load replaces the last with unrelated rows."""
    olds = [(0, 0), *((each.rows, each.nulls[1]) for each in loads)]
    return [load(day, *olds[day + 1], olds[day], whole=True) for day in range(len(loads))]


def spikes(loads):
    log = ManifestLog(loads=tuple(loads), schemas={"": SchemaVersion(None, {1: "amount"})})
    return [found.signal for found in null_spikes(TABLE, log, {}, [])]


def span(signal):
    return int(signal.commit), signal.cleared_at and (signal.cleared_at - MONDAY).days


HEALTHY = {
    "never null": lambda r: appends(r, [0] * DAYS),
    "always null": lambda r: appends(r, [1] * DAYS),
    "new, and filled later": lambda r: appends(r, [1] * 10 + [0.05] * 30),
    "steady": lambda r: appends(r, [r.random()] * DAYS),
    "sparse": lambda r: appends(r, [r.uniform(0.9, 1)] * DAYS, rows=100),
    "small loads": lambda r: appends(r, [r.uniform(0, 0.5)] * DAYS, rows=2),
    "varying": lambda r: appends(r, r.uniform(0.1, 0.4, DAYS)),
    "drifting": lambda r: appends(r, [0.015 * day for day in range(DAYS)]),
    "rewritten": lambda r: rewrites(appends(r, [r.uniform(0, 0.3)] * DAYS, rows=50)),
    "small and rewritten": lambda r: rewrites(appends(r, [0.02] * DAYS, rows=1)),
    "regenerated": lambda r: regenerated(appends(r, [r.uniform(0, 0.3)] * DAYS)),
    "regenerated, rarely null": lambda r: regenerated(appends(r, [0.001] * DAYS)),
    "weekends": lambda r: appends(r, [0.7 if day % 7 > 4 else 0.02 for day in range(DAYS)]),
}


@pytest.mark.parametrize("kind", HEALTHY)
def test_a_healthy_column_has_no_spike(kind):
    assert [seed for seed in range(40) if spikes(HEALTHY[kind](default_rng(seed)))] == []


@pytest.mark.parametrize("written", [list, rewrites, regenerated])
@pytest.mark.parametrize(("usual", "then"), [(0, 1), (0, 0.2), (0.05, 0.4), (0.4, 0.9), (0.9, 1)])
def test_a_spike_is_dated_and_lasts(written, usual, then):
    for seed in range(10):
        loads = written(appends(default_rng(seed), [usual] * 25 + [then] * 3))
        assert list(map(span, spikes(loads))) == [(25, None)]


@pytest.mark.parametrize("written", [list, rewrites, regenerated])
def test_a_past_incident_is_cleared_and_hides_no_later_one(written):
    rates = [0.01] * 11 + [1] * 2 + [0.01] * 5 + [1]  # The two begin a week apart.
    assert list(map(span, spikes(written(appends(default_rng(0), rates))))) == [
        (11, 13),
        (18, None),
    ]


def test_small_loads_add_up_and_one_value_does_not_end_a_spike():
    nulls = [0] * 60 + [1] * 4 + [0, 1] * 3 + [0]
    loads = [load(day, 1, count) for day, count in enumerate(nulls)]
    assert not spikes(loads[:62])
    assert list(map(span, spikes(loads))) == [(60, None)]


def test_an_update_that_rewrites_old_files_neither_starts_nor_ends_a_spike():
    loads = appends(default_rng(0), [0] * 10)
    assert not spikes([*loads, load(10, 500, 500, old=(500, 500))])
    [signal] = spikes([*loads, load(10, 500, 500), load(11, 900, 0, old=(900, 0))])
    assert span(signal) == (10, None)
