"""What goes wrong in a pipeline, and what merely happens in it."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.types import StringType

from tests.support.incidents.shapes import Node
from tests.support.incidents.world import Damage, JobError, World


class Planted(NamedTuple):
    node: Node
    kinds: tuple[str, ...]
    """Each of these names the fault rightly."""
    column: str = ""
    """The target's column that it harms, if not the measure."""


class Fault(NamedTuple):
    plant: Callable[[World, Random, range], Planted]
    """Given the loads that it is to harm."""
    held_out: bool = False
    needs: tuple[str, ...] = ()
    """Of `stats`, `star`, `view`, `schedule`, `runs`, `dbt` and `earlier_sync`."""
    may_pass: bool = False
    """Whether it may harm one load alone, and leave that load's rows wrong."""


FAULTS: dict[str, Fault] = {}


def fault(*needs: str, **options: bool) -> Callable:
    def register(plant: Callable) -> Callable:
        FAULTS[plant.__name__] = Fault(plant, needs=needs, **options)
        return plant

    return register


def nulled(column: str, share: float = 1) -> Damage:
    def damage(rows: pa.Table) -> list[pa.Table]:
        name = next(name for name in rows.column_names if name.startswith(column))
        lost = pa.array([row * 0.618 % 1 < share for row in range(len(rows))], pa.bool_())
        values = pc.if_else(lost, None, rows[name])
        return [rows.set_column(rows.column_names.index(name), name, values)]

    return damage


def cut(share: float) -> Damage:
    return lambda rows: [rows.slice(0, int(len(rows) * share))]


def twice(rows: pa.Table) -> list[pa.Table]:
    return [rows, rows]


def crash(rows: pa.Table) -> list[pa.Table]:
    raise JobError("The executor ran out of memory.")


def harm(world: World, node: Node, loads: range, damage: Damage) -> Node:
    for load in loads:
        world.damage[load, node].append(damage)
    return node


def rename_column(
    world: World, node: Node, old: str, new: str, *, writer: bool, readers: bool
) -> None:
    """`writer` and `readers` say who follows the rename."""
    world.alter(node, f"RENAME {old} TO {new}", lambda update: update.rename_column(old, new))
    node.columns = {
        new if name == old else name: (value or old) * writer if name == old else value
        for name, value in node.columns.items()
    }
    for key, reader in world.shape.readers(node) if readers else ():
        before = reader.sql()
        reader.rewrite(key, old, f"{key}.{new}")
        if reader.mode == "view" and reader.sql() != before:
            world.tick(0.1)
            world.define(reader)


def drop_column(world: World, node: Node, column: str) -> None:
    world.alter(node, f"DROP {column}", lambda update: update.delete_column(column))
    del node.columns[column]


def _job(world: World, random: Random) -> Node:
    """A table that a job writes, on the way to the target or the target itself."""
    target = world.shape.target
    return random.choice([n for n in (*target.upstream(), target) if n.inputs and n.mode != "view"])


def _source(world: World, random: Random) -> Node:
    sources = [n for n in world.shape.target.upstream() if not n.inputs and "amount" in n.columns]
    return random.choice(sources)


def _staged(world: World) -> Node:
    return world.shape.readers(world.shape.source)[0][1]


_DOUBLED = ("duplicate_load", "volume_anomaly")


@fault("stats", may_pass=True)
def source_sends_nulls(world, random, loads):
    return Planted(harm(world, _source(world, random), loads, nulled("amount")), ("null_spike",))


@fault("stats")
def job_writes_nulls(world, random, loads):
    node = _job(world, random)
    column = "amount" if "amount" in node.columns else "revenue"
    return Planted(harm(world, node, loads, nulled(column)), ("null_spike",))


@fault("stats")
def rename_that_the_writer_missed(world, random, loads):
    node = world.shape.source
    world.before[loads[0]].append(
        lambda: rename_column(world, node, "amount", "amount_usd", writer=False, readers=True)
    )
    return Planted(node, ("column_renamed",))


@fault()
def rename_that_a_reader_missed(world, random, loads):
    node = world.shape.source
    world.lenient |= {_staged(world)} if random.random() < 0.6 else set()
    world.before[loads[0]].append(
        lambda: rename_column(world, node, "amount", "amount_usd", writer=True, readers=False)
    )
    return Planted(node, ("column_renamed",))


@fault()
def column_dropped(world, random, loads):
    world.lenient |= {_staged(world)} if random.random() < 0.6 else set()
    world.before[loads[0]].append(lambda: drop_column(world, world.shape.source, "amount"))
    return Planted(world.shape.source, ("column_dropped",))


@fault(may_pass=True)
def short_load(world, random, loads):
    damage = cut(random.choice((0.02, 0.1, 0.25)))
    return Planted(harm(world, _source(world, random), loads, damage), ("volume_anomaly",))


@fault()
def job_loses_rows(world, random, loads):
    return Planted(harm(world, _staged(world), loads, cut(0.05)), ("volume_anomaly",))


@fault("stats", may_pass=True)
def source_loads_twice(world, random, loads):
    return Planted(harm(world, _source(world, random), loads, twice), _DOUBLED)


@fault("schedule")
def source_stalls(world, random, loads):
    stalled = range(loads[0], world.pace.loads)
    return Planted(harm(world, _source(world, random), stalled, lambda rows: []), ("overdue",))


@fault("runs")
def job_fails(world, random, loads):
    return Planted(harm(world, _job(world, random), loads, crash), ("failed_run",))


@fault("view")
def view_gains_a_filter(world, random, loads):
    view = _staged(world)

    def redefine() -> None:
        view.where.append("a.status = 'open'")
        world.define(view)

    world.before[loads[0]].append(redefine)
    return Planted(view, ("view_sql_changed",))


@fault("star")
def dimension_collapses(world, random, loads):
    node = harm(world, world.shape.customers, loads, cut(0.05))
    return Planted(node, ("volume_anomaly",), "region")


@fault()
def source_rolled_back(world, random, loads):
    node, last, saved = world.shape.source, world.pace.loads - 1, {}

    def remember() -> None:
        if table := world.tables.get(node):
            saved["id"] = table.current_snapshot().snapshot_id

    def roll_back() -> None:
        world.db.execute(f"DELETE FROM {node.name} WHERE batch >= {loads[0]}")
        if table := world.tables.get(node):
            table.manage_snapshots().rollback_to_snapshot(saved["id"]).commit()

    world.before[loads[0]].append(remember)
    world.after[last, node].append(roll_back)
    return Planted(node, ("rollback",))


@fault("stats", "star", held_out=True)
def join_key_goes_null(world, random, loads):
    node = harm(world, world.shape.source, loads, nulled("customer_id", 0.9))
    return Planted(node, ("null_spike",), "region")


@fault("stats", "star", held_out=True)
def dimension_doubles(world, random, loads):
    return Planted(harm(world, world.shape.customers, loads, twice), _DOUBLED)


@fault("stats", held_out=True)
def some_values_go_null(world, random, loads):
    node = harm(world, _source(world, random), loads, nulled("amount", 0.35))
    return Planted(node, ("null_spike",))


@fault("stats", held_out=True)
def filter_column_goes_null(world, random, loads):
    return Planted(harm(world, world.shape.source, loads, nulled("status", 0.9)), ("null_spike",))


@fault("stats", held_out=True, may_pass=True)
def job_runs_twice(world, random, loads):
    return Planted(harm(world, _staged(world), loads, twice), _DOUBLED)


@fault(held_out=True)
def empty_load(world, random, loads):
    node = harm(world, world.shape.source, loads, cut(0))
    return Planted(node, ("volume_anomaly", "overdue"))


@fault("earlier_sync", held_out=True)
def source_dropped(world, random, loads):
    world.before[loads[0]].append(lambda: world.drop(world.shape.source))
    return Planted(world.shape.source, ("table_dropped",))


@fault("earlier_sync", held_out=True)
def source_renamed(world, random, loads):
    node = world.shape.source
    _staged(world).read_as["a"] = node.name
    world.before[loads[0]].append(lambda: world.rename(node, "raw.orders_v2"))
    return Planted(node, ("table_renamed",))


@fault("stats", "view", held_out=True)
def view_nulls_a_column(world, random, loads):
    view = _staged(world)

    def redefine() -> None:
        view.columns["amount"] = f"CASE WHEN a.quantity > 5 THEN {view.columns['amount']} END"
        world.define(view)

    world.before[loads[0]].append(redefine)
    return Planted(view, ("view_sql_changed",))


@fault("dbt", held_out=True)
def values_fail_a_test(world, random, loads):
    def negated(rows: pa.Table) -> list[pa.Table]:
        return [rows.set_column(2, "amount", pc.negate(rows["amount"]))]

    return Planted(harm(world, _staged(world), loads, negated), ("failed_test",))


def harmless_migrations(world: World, random: Random) -> None:
    node = world.shape.source

    def add() -> None:
        world.alter(node, "ADD note_2 TEXT", lambda it: it.add_column("note_2", StringType()))
        node.columns["note_2"] = ""

    def tidy_view() -> None:
        for view in [each for each in world.shape.nodes if each.mode == "view"][-1:]:
            view.where.append("1 = 1")
            if world.target_rows() is not None:
                world.define(view)

    def rename(old: str, new: str) -> Callable[[], None]:
        return lambda: rename_column(world, node, old, new, writer=True, readers=True)

    late = range(world.pace.loads - 5, world.pace.loads)
    world.before[random.choice(late)].append(add)
    world.before[random.randint(1, 4)].append(tidy_view)
    followed = random.choice((rename("quantity", "quantity_sold"), rename("note", "note_text")))
    if len(world.shape.readers(node)) == 1:
        world.before[random.choice(late)].append(followed)


def unread_column_goes_null(world: World, random: Random) -> None:
    loads = range(world.pace.loads - random.randint(1, 5), world.pace.loads)
    harm(world, world.shape.source, loads, nulled("note"))
    if world.shape.customers:
        harm(world, world.shape.customers, loads, nulled("segment"))


def other_table_breaks(world: World, random: Random) -> None:
    loads = range(world.pace.loads - random.randint(1, 5), world.pace.loads)
    harm(world, world.shape.aside, loads, random.choice((cut(0.02), nulled("amount"), twice)))


def old_incident(world: World, random: Random) -> None:
    load, damage = (
        random.randint(4, world.pace.loads - 6),
        random.choice((cut(0.05), nulled("amount"))),
    )
    harm(world, world.shape.source, range(load, load + 1), damage)


def later_fault(world: World, random: Random) -> None:
    """A bad load after every job has run, which so far has harmed no table."""
    node, last = world.shape.source, world.pace.loads - 1
    damage = random.choice((cut(0.02), nulled("quantity")))

    def load() -> None:
        world.now += world.pace.between_loads * 0.8
        [rows] = damage(world.made_up(node, last + 1))
        world.write(node, rows, replace=node.mode == "overwrite")

    world.after[last, world.shape.nodes[-1]].append(load)


def backfill(world: World, random: Random) -> None:
    node, load = world.shape.source, random.randint(4, world.pace.loads - 1)

    def fill() -> None:
        world.write(node, pa.concat_tables(world.made_up(node, load, 60 + n) for n in range(14)))

    if node.mode == "append":
        world.after[load, node].append(fill)


def compaction(world: World, random: Random) -> None:
    """As pyiceberg's users do it, by writing all rows again."""
    appended = [n for n in world.shape.target.upstream() if n.inputs and n.mode == "append"]
    for node in appended[:1]:
        world.before[random.randint(4, world.pace.loads - 1)].append(
            lambda node=node: world.write(node, world.rows(node), replace=True)
        )


DISTRACTIONS = (
    harmless_migrations,
    unread_column_goes_null,
    other_table_breaks,
    old_incident,
    later_fault,
    backfill,
    compaction,
)
