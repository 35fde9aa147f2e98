"""From a seed to a written pipeline, the question to ask of it, and the right answer."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import msgspec

from tests.support.incidents import faults, shapes
from tests.support.incidents.exports import EXPORTS
from tests.support.incidents.faults import DISTRACTIONS, FAULTS, Planted
from tests.support.incidents.world import Pace, World

TUNING, HELD_OUT_SEEDS, HELD_OUT_KINDS = range(54), range(1000, 1036), range(2000, 2020)
LATER_SEEDS = range(3000, 3090)

_DAILY = Pace(timedelta(days=1), timedelta(minutes=10), 15)
_WEEKLY = _DAILY._replace(loads=26, weekly=True)
_HOURLY = Pace(timedelta(hours=1), timedelta(minutes=2), 12)
_RAPID = Pace(timedelta(seconds=3), timedelta(seconds=0.2), 11)
_STALLED_LOADS = 4


class Case(msgspec.Struct):
    seed: int
    fault: str | None
    distractions: list[str]
    shape: str
    lineage: str
    synced_at: list[datetime]
    """The catalog as it was at each time is in `catalog-N.db`."""
    table: str
    column: str | None
    since: datetime | None
    cause_table: str | None
    cause_kinds: tuple[str, ...]
    needs_stats: bool
    """Whether the fault leaves no trace outside the manifests."""


def fault_of(seed: int) -> str | None:
    """Outside the held-out kinds, every third pipeline is healthy. Later seeds have all kinds."""
    held_out = seed in HELD_OUT_KINDS
    kinds = [
        name for name, fault in FAULTS.items() if fault.held_out == held_out or seed in LATER_SEEDS
    ]
    if held_out:
        return kinds[seed % len(kinds)]
    return kinds[(seed - seed // 3) % len(kinds)] if seed % 3 else None


def generate(seed: int, root: Path) -> Case:
    """A pipeline that is in the folder already is not written again."""
    folder = root / str(seed)
    if not (saved := folder / "case.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "jobs").mkdir(parents=True)
        world, case = _run(seed, folder, planted=True)
        if case.fault and world.target_rows() == _run(seed, None, planted=False)[0].target_rows():
            raise AssertionError(f"In pipeline {seed}, {case.fault} did not reach the target.")
        saved.write_bytes(msgspec.json.encode(case))
    return msgspec.json.decode(saved.read_bytes(), type=Case)


def _run(seed: int, folder: Path | None, *, planted: bool) -> tuple[World, Case]:
    random, name = Random(seed), fault_of(seed)
    needs = FAULTS[name].needs if name else ()
    kind = "star" if "star" in needs else random.choice(shapes.SHAPES)
    first_is_view = "view" in needs or (not name and random.random() < 0.3)
    shape = shapes.draw(random, kind, with_view=first_is_view)
    pace = random.choice((_DAILY, _WEEKLY, _HOURLY, *[_RAPID] * 2 * ("schedule" not in needs)))
    pace = pace._replace(loads=pace.loads + random.randint(0, 2 if pace != _WEEKLY else 4))
    ways = ["dbt"] if "dbt" in needs else ["dbt", "openlineage", *["sql"] * ("runs" not in needs)]
    lineage = random.choice(ways)
    world = World(seed, shape, pace, folder)

    onset = pace.loads - (_STALLED_LOADS if "schedule" in needs else random.randint(1, 3))
    passes = bool(name and FAULTS[name].may_pass and shape.source.mode == "append")
    passes &= random.random() < 0.4
    synced_at = []

    def keep_catalog() -> None:
        if folder:
            shutil.copy(folder / "catalog.db", folder / f"catalog-{len(synced_at)}.db")
        synced_at.append(world.now)

    if "earlier_sync" in needs or random.random() < 0.3:
        world.before[onset].append(keep_catalog)
    distractions = random.sample(DISTRACTIONS, random.randint(2, 4))
    if {"earlier_sync", "schedule"} & set(needs):
        # These write to the source, which such a fault takes away or leaves idle.
        writers = faults.harmless_migrations, faults.later_fault, faults.backfill
        distractions = [each for each in distractions if each not in writers]
    for distract in distractions:
        distract(world, Random(f"{seed} {distract.__name__}"))
    asks_column, asks_since = random.random() < 0.5, random.random() < 0.4 or passes
    truth = Planted(shape.target, ())
    if name and planted:
        truth = FAULTS[name].plant(world, random, range(onset, onset + 1 if passes else pace.loads))
    world.run()
    keep_catalog()
    if folder:
        EXPORTS[lineage](world, folder / "jobs")
    return world, Case(
        *(seed, name, [each.__name__ for each in distractions], kind, lineage, synced_at),
        shape.target.name,
        truth.column or shape.measure if asks_column else None,
        world.time_of(onset) if asks_since else None,
        truth.node.name if name else None,
        truth.kinds,
        "stats" in needs,
    )
