"""Signals from commits, for the ways in which tables are really written."""

import json
import random

import pytest

from benchmarks.writers import TableWriter
from cognee_iceberg.analysis.signals import commit_signals
from cognee_iceberg.metadata.parse import parse


def activity(writer, known=None):
    return parse(json.dumps(writer.metadata).encode(), "lake", ("a", "t")).activity_after(known)


def signals(writer):
    return commit_signals(activity(writer))


def flagged(writer):
    return [(signal.kind, signal.commit) for signal in signals(writer)]


def about(rows, rng=random.Random(0)):  # noqa: B008
    return round(rows * rng.uniform(0.93, 1.07))


def loaded(write, count=20, rows=2000, **gap):
    writer = TableWriter()
    for _ in range(count):
        write(writer, about(rows))
        writer.wait(**gap or {"days": 1})
    return writer


def merge(writer, rows):
    return writer.merge(rows, about(writer.rows // random.Random(rows).choice([2, 5, 40])))


def window(writer, rows):
    """Overwrites the one partition that a table of fixed size reloads."""
    if not writer.rows:
        writer.append(100_000)
    return writer.overwrite(rows, replacing=2000)


WRITES = [TableWriter.append, TableWriter.overwrite, TableWriter.rebuild, merge]


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize(
    ("count", "gap"),
    [
        (5, {"seconds": 1}),
        (4, {"days": 1}),
        (5, {"days": 1}),
        (30, {"days": 1}),
        (8, {"days": 7}),
        (14, {"hours": 6}),
        (250, {"hours": 1}),
    ],
)
def test_a_fall_is_raised_at_once_and_stays_after_the_next_load(write, count, gap):
    writer = loaded(write, count, **gap)
    assert flagged(writer) == []
    bad = write(writer, 40)
    assert flagged(writer) == [("volume_anomaly", bad)]
    write(writer.wait(**gap), 2000)
    assert flagged(writer) == [("volume_anomaly", bad)]


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("rows", [0, 20_000])
def test_an_empty_load_and_a_spike_are_raised(write, rows):
    writer = loaded(write)
    bad = write(writer, rows)
    assert flagged(writer) == [("volume_anomaly", bad)]
