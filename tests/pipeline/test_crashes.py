import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

from cognee_iceberg import Lakehouse
from cognee_iceberg.errors import SyncRunningError
from cognee_iceberg.home import find_store
from cognee_iceberg.store import Store
from tests.support import dying
from tests.support.forge import append, evolve, fields, table, view
from tests.support.stories import COMMAND, everything, names, remember

COLUMNS = [("id", "long"), ("user_id", "long")]


def fill(forge):
    forge.put_all(
        (f"a.{name}", table(COLUMNS, keys=["id"], commits=1))
        for name in ("user", "post", "tag", "old")
    )
    forge.put("a.recent", view("SELECT id FROM a.old", COLUMNS[:1]))


def churn(forge):
    forge.put("a.post", evolve(forge.get("a.post"), fields([*COLUMNS, ("title", "string")])))
    forge.put("a.user", append(forge.get("a.user")))
    forge.rename("a.tag", "b.label")
    forge.drop("a.old")
    forge.put("b.comment", table(COLUMNS))


def outcome(home):
    lake = Lakehouse(home)
    return everything(lake), [hit.name for hit in lake.find("post titles of a user")]


@pytest.mark.parametrize("first_sync", [True, False])
def test_after_a_kill_at_any_point_the_next_sync_gives_what_an_unbroken_one_would(
    forge, tmp_path, first_sync
):
    start = tmp_path / "start"
    start.mkdir()
    fill(forge)
    if not first_sync:
        remember(forge, home=start)
    churn(forge)

    def sync_until(statement):
        home = shutil.copytree(start, tmp_path / f"killed-{statement}")
        arguments = [statement, "--home", home, "sync", "lake", "--uri", forge.uri, "--no-cognee"]
        command = [sys.executable, dying.__file__, *map(str, arguments)]
        return home, subprocess.run(command, capture_output=True, text=True)

    unbroken, finished = sync_until(0)
    statements = int(finished.stdout.split()[-1])
    for statement in random.Random(first_sync).sample(range(1, statements + 1), 15):
        home, killed = sync_until(statement)
        assert killed.returncode == -signal.SIGKILL
        assert len(everything(Lakehouse(home))["tables"]) in (0, 5, 6, 7)
        assert remember(forge, home=home).complete
        assert outcome(home) == outcome(unbroken), f"killed before statement {statement}"


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(forge, home, tmp_path):
    fill(forge)
    remember(forge)
    forge.put_all((f"wide.t{n}", table([(f"c{i}", "long") for i in range(300)])) for n in range(40))

    little_room = ["bash", "-c", 'ulimit -f 1000 && exec "$@"', "-"]  # KiB for any one file.
    command = [*little_room, *COMMAND, "sync", "lake", "--uri", forge.uri, "--no-cognee"]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert failed.returncode == 1
    assert (
        failed.stderr.startswith(f"Error: The store at {home}") and "Traceback" not in failed.stderr
    )
    assert len(names(namespace="a")) == 5
    remember(forge)
    remember(forge, home=tmp_path / "fresh")
    assert outcome(home) == outcome(tmp_path / "fresh")


@pytest.mark.usefixtures("either_store")
def test_a_second_sync_says_who_holds_the_lock_and_readers_go_on(forge):
    fill(forge)
    remember(forge)
    with Store.open(find_store()) as store, store.db.lock("lake"), store.db.transaction():
        store.db.execute("DELETE FROM assets")
        with pytest.raises(SyncRunningError, match=f"process {os.getpid()}"):
            remember(forge)
        assert len(names()) == 5
    assert remember(forge).added == 5


@pytest.mark.usefixtures("either_store")
def test_a_reader_never_blocks_a_sync_or_sees_it_halfway(forge):
    fill(forge)
    remember(forge)
    churn(forge)
    with Store.open(find_store()) as store, store.db.snapshot():
        before = list(store.records("lake", store.names("lake")))
        assert remember(forge).complete
        assert list(store.records("lake", store.names("lake"))) == before
