"""A change is linked at the cost of what it can affect, and ends as if all were linked anew."""

import asyncio
import random
import shutil
from itertools import count

import pytest

from cognee_iceberg import forget, import_sql
from cognee_iceberg.analysis.joins import directory
from cognee_iceberg.home import find_store
from cognee_iceberg.model import PersonalData, SqlTrace
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.pipeline import linking, sync
from cognee_iceberg.store import Store, jobs, linked, sources
from cognee_iceberg.store.database import Database
from cognee_iceberg.store.personal_data import follow_personal_data
from tests.support.columns import strings
from tests.support.forge import Forge, table, view
from tests.support.jobs import edges, script
from tests.support.stories import remember

NAMES = [f"{namespace}.{name}" for namespace in "ab" for name in ("users", "orders", "v", "w")]
COLUMNS = ["user_id", "order_id", "email", "x"]
KINDS = "joins", "reads", "may_read", "derived_from", "filters_on"


@pytest.fixture(autouse=True)
def no_search_index(monkeypatch):
    monkeypatch.setattr(sync, "update_index", lambda *arguments: 0)


def links(home):
    """Every edge, and every fact that linking makes."""
    with Store.reading(find_store(home)) as store:
        names = {row[0]: row[1:] for row in store.db.rows("SELECT id, catalog, name FROM live")}
        facts = sources.facts_of(store.db, names).items()
        found = [
            f"{names[id]} {column} {fact}"
            for id, some in facts
            for column, fact in some
            if isinstance(fact, SqlTrace | JobTrace | PersonalData)
        ]
        return sorted(found) + list(map(str, sources.edges_of(store.db, names, KINDS)))


def linked_anew(home, copy):
    """A fresh sync cannot know what was dropped or renamed, so this keeps the tables' past."""
    shutil.copytree(home, copy)
    with Store.open(find_store(copy), write=True) as store:
        store.db.execute("UPDATE catalogs SET linked = NULL")
        for source in jobs.settings(store.db):
            held = jobs.stored_jobs(store.db, source)
            jobs.put_outcomes(store.db, source, {job.name: jobs.LinkOutcome() for job in held})
        linking.relink_jobs(store, every=True)
        store.db.execute(
            "INSERT OR IGNORE INTO unlinked SELECT catalog, name FROM live WHERE catalog <> ''"
        )
        for catalog in store.catalogs():
            linking.relink(store, catalog.name)
        follow_personal_data(store, everywhere=True)
    return links(copy)


class RandomChanges:
    def __init__(self, seed, forges, unparsed=0.0):
        """`unparsed` is the share of SQL that cannot be read."""
        self.unparsed = unparsed
        self.prefixes = ["", "lake.", *(["lake.", "sea.", "ice."] if forges[1:] else [])]
        self.chance, self.forges, self.seeds = random.Random(seed), forges, count()
        self.live = {forge: set() for forge in forges}

    def select(self):
        pick = self.chance.choice
        a, b = (pick(self.prefixes) + pick(NAMES) for _ in "ab")
        if self.chance.random() < self.unparsed:
            return pick([f"SELECT FROM FROM {a} (", f"SELECT x FROM {a} WHERE WHERE"])
        return pick(
            [
                f"SELECT {pick(COLUMNS)} AS user_id, email AS x FROM {a}",
                f"SELECT p.x AS user_id, md5(q.email) AS x FROM {a} p"
                f" JOIN {b} q ON p.{pick(COLUMNS)} = q.{pick(COLUMNS)}",
                f"SELECT p.x AS user_id, q.x FROM {a} p JOIN {b} q ON p.x = q.user_id",
            ]
        )

    def put(self, forge, name):
        if name[-1] in "vw" and self.chance.random() < 0.8:
            forge.put(name, view(self.select(), strings("user_id x")))
        else:
            columns = strings(
                " ".join(self.chance.sample(COLUMNS, self.chance.choice([2, 3, 4, 4])))
            )
            forge.put(name, table(columns, seed=next(self.seeds)))
        self.live[forge].add(name)

    def change(self):
        """Returns the catalog that it changed."""
        forge = self.chance.choice(self.forges)
        live, (name, other) = self.live[forge], self.chance.sample(NAMES, 2)
        action = self.chance.choice(["put", "put", "drop", "rename"])
        if action == "put" or name not in live:
            self.put(forge, name)
        elif action == "rename" and other not in live:
            forge.rename(name, other)
            live ^= {name, other}
        else:
            forge.drop(name)
            live.remove(name)
        return forge


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_the_links_are_those_of_a_fresh_sync(
    forge, home, tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(directory, "SMALL_NAMESPACE", seed % 3 * 2)
    changes = RandomChanges(seed, [forge])
    for namespace in "ab":
        forge.describe_namespace(namespace)
    for step in range(12):
        for _ in range(changes.chance.randint(1, 3) if step else 8):
            changes.change()
        remember(forge)
        remember(forge, home=tmp_path / f"fresh{step}")
        assert links(home) == links(tmp_path / f"fresh{step}")


@pytest.mark.parametrize("seed", range(4))
def test_so_they_are_with_jobs_two_catalogs_and_forgetting(forge, home, tmp_path, seed):
    changes = RandomChanges(seed, [forge, Forge(tmp_path / "sea", "sea")], unparsed=0.2)
    chance = changes.chance
    for each in changes.forges:
        for name in chance.sample(NAMES, 6):
            changes.put(each, name)
        remember(each)
    for step in range(20):
        if step % 4 == 0:
            target = chance.choice(["lake.", "lake.", "sea.", "pg.", "ice."]) + chance.choice(NAMES)
            folder = tmp_path / chance.choice("pq")
            script(
                folder,
                f"INSERT INTO {target} (user_id, x) {changes.select()}",
                f"{chance.randrange(3)}.sql",
            )
            import_sql(folder / "jobs", source=folder.name)
        elif step % 7 == 0 and changes.live[forge]:
            asyncio.run(forget("lake", chance.choice(sorted(changes.live[forge]))))
            assert links(home) == linked_anew(home, tmp_path / f"forgotten{step}")
            remember(forge)
        else:
            remember(changes.change())
        assert links(home) == linked_anew(home, tmp_path / f"anew{step}")


def test_a_job_that_cannot_be_traced_may_read_a_table_that_comes_later(forge, tmp_path):
    forge.put("a.copy", table(strings("x")))
    remember(forge)
    import_sql(script(tmp_path, "INSERT INTO a.copy SELECT x FROM a.later WHERE WHERE"))
    forge.put("a.later", table(strings("x")))
    remember(forge)
    assert edges("may_read") == ["a.copy < a.later"]


def test_a_sync_that_fails_between_lineage_and_joins_is_made_good(
    forge, home, tmp_path, monkeypatch
):
    sql = "SELECT u.email AS x FROM a.users u JOIN a.orders o ON u.email = o.x"
    forge.put("a.users", table(strings("user_id email")))
    forge.put("a.orders", table(strings("order_id user_id x")))
    forge.put("a.v", view(sql, strings("x")))
    remember(forge)
    forge.drop("a.v")
    forge.rename("a.orders", "a.sales")
    with monkeypatch.context() as faulty, pytest.raises(ZeroDivisionError):
        faulty.setattr(linked, "finish", lambda *_, **__: 1 / 0)
        remember(forge)
    forge.rename("a.sales", "a.purchases")
    for each in (home, tmp_path / "fresh"):
        remember(forge, home=each)
    assert links(home) == links(tmp_path / "fresh")


def rows_read_by_linking(tmp_path, monkeypatch, size, per_namespace):
    """For a change of each sort, among tables of which a fifth have a view and a tenth a job."""
    forge, home = Forge(tmp_path / f"lake{size}"), tmp_path / f"home{size}"

    def name(number):
        word = "".join(chr(ord("k") + int(digit)) for digit in f"{number:03}")
        return f"n{number // per_namespace}", f"{word}x"

    for number in range(size):
        (namespace, own), (_, other) = name(number), name(number + 1)
        forge.put(f"{namespace}.{own}", table(strings(f"id {other}_id email"), seed=number))
        if number % 5 == 0:
            sql = f"SELECT email AS a FROM {namespace}.{own}"
            forge.put(f"{namespace}.v{number}", view(sql, strings("a")))
        if number % 10 == 0:
            sql = f"INSERT INTO {'.'.join(name(number + 1))} SELECT * FROM {namespace}.{own}"
            script(home, sql, f"{number}.sql")
    remember(forge, home=home)
    import_sql(home / "jobs", home=home)

    read, rows, relink = [], Database.rows, linking.relink

    def counting_rows(db, *arguments):
        found = rows(db, *arguments)
        read[-1] += len(found)
        return found

    def counted_relink(*arguments):
        read.append(0)
        with monkeypatch.context() as patch:
            patch.setattr(Database, "rows", counting_rows)
            relink(*arguments)

    first, fifth = (".".join(name(number)) for number in (0, 5))
    with monkeypatch.context() as patch:
        patch.setattr(sync, "relink", counted_relink)
        for change in (
            lambda: forge.put("n0.added", table(strings("id kklx_id"))),
            lambda: forge.put(fifth, table(strings("id email phone"))),
            lambda: forge.rename(fifth, "n0.renamed"),
            lambda: forge.drop("n0.renamed"),
            lambda: forge.put(first, table(strings("id kklx_id email phone"))),
            lambda: forge.rename(first, "n0.moved"),
            lambda: forge.drop("n0.moved"),
        ):
            change()
            remember(forge, home=home)
    return read


@pytest.mark.parametrize("per_namespace", [10, 1000])
def test_the_rows_that_a_change_reads_do_not_grow_with_the_catalog(
    tmp_path, monkeypatch, per_namespace
):
    monkeypatch.setattr(directory, "SMALL_NAMESPACE", 20)
    few, many = (rows_read_by_linking(tmp_path, monkeypatch, n, per_namespace) for n in (50, 200))
    # Only the list of namespaces is read whole, twice at most, and there are 15 more.
    assert all(0 < more <= fewer + 40 for fewer, more in zip(few, many, strict=True)), (few, many)
