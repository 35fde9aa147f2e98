"""Random DDL and faults on a REST catalog.

An error is never a drop, a clean sync is exact, and a recorded change is never lost.
"""

import os
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from cognee_iceberg import Lakehouse
from cognee_iceberg.catalogs import retry
from cognee_iceberg.errors import CatalogError
from cognee_iceberg.store import Store
from tests.support.forge import append, evolve, table
from tests.support.rest_server import Response, RestServer
from tests.support.stories import everything, remember

NAMES = st.builds(
    "{}.{}".format, st.sampled_from(["a", "a.b", "c"]), st.sampled_from(["user", "post", "tag"])
)
PLACES = st.sampled_from(
    [
        "/namespaces$",
        "parent=a",
        "/a/tables$",
        "/c/tables",
        "/tables/user",
        "/tables/post",
        "/views$",
    ]
)
FAULTS = st.sampled_from(
    [401, 403, 404, 500, 503, "hang up", Response(200, b"<html>"), Response(200, {"x": 1})]
)


def present(table):
    """A description without what depends on a past that a fresh sync cannot know."""
    past = ("recent_changes", "recent_commits", "latest_commit", "last_write", "next_write_by")
    return {key: value for key, value in table.items() if key not in past}


class Lake(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.server = tempfile.TemporaryDirectory(), RestServer().__enter__()
        self.home, self.live, self.seeds = Path(self.folder.name, "home"), {}, count()
        self.recorded, self.records = Counter(), 0
        self.instant_retries = patch.object(retry, "FIRST_PAUSE", 0)
        self.instant_retries.start()

    def teardown(self):
        self.instant_retries.stop()
        self.server.__exit__()
        self.folder.cleanup()

    @initialize(names=st.sets(NAMES, min_size=2))
    def fill(self, names):
        for name in sorted(names):
            self.create(name)
        self.sync_cleanly()

    @rule(name=NAMES, others=st.lists(st.sampled_from(["user_id", "post_id"]), unique=True))
    def create(self, name, others=("user_id", "post_id")):
        """Under a name that is taken, this is a rebuild."""
        columns = [(column, "long") for column in ("id", *others)]
        self.put(name, table(columns, keys=["id"], seed=next(self.seeds)))

    @precondition(lambda self: self.live)
    @rule(pick=st.integers(0, 8), action=st.sampled_from(["append", "add", "trim", "drop"]))
    def change(self, pick, action):
        name = sorted(self.live)[pick % len(self.live)]
        metadata = self.live[name]
        schema, id = metadata["schemas"][-1]["fields"], metadata["last-column-id"] + 1
        if action == "drop":
            del self.live[name]
            self.server.drop(name)
        elif action == "append":
            self.put(name, append(metadata))
        else:
            added = [*schema, {"id": id, "name": f"c{id}", "type": "int", "required": False}]
            self.put(name, evolve(metadata, added if action == "add" else schema[:1] + schema[2:]))

    @precondition(lambda self: self.live)
    @rule(pick=st.integers(0, 8), new=NAMES)
    def rename(self, pick, new):
        old = sorted(self.live)[pick % len(self.live)]
        self.server.drop(old)
        self.put(new, self.live.pop(old))

    @precondition(lambda self: len(self.live) > 1)
    @rule(pick=st.integers(0, 8))
    def swap(self, pick):
        one, other = (sorted(self.live)[(pick + step) % len(self.live)] for step in (0, 1))
        was = self.live[one]
        self.put(one, self.live[other])
        self.put(other, was)

    @precondition(lambda self: self.live)
    @rule(pick=st.integers(0, 8))
    def hide_for_one_sync(self, pick):
        self.sync_cleanly()
        name = sorted(self.live)[pick % len(self.live)]
        before = Lakehouse(self.home).changes()
        self.server.drop(name)
        remember(self.server, home=self.home)
        self.server.put(name, self.live[name])
        remember(self.server, home=self.home)
        assert Lakehouse(self.home).changes() == before

    @rule(namespace=st.sampled_from(["a", "a.b", "c"]))
    def sync_one_namespace(self, namespace):
        def others():
            lake = Lakehouse(self.home)
            names = (name for name in self.remembered() if not name.startswith(f"{namespace}."))
            return {name: lake.show(name).synced_at for name in names}

        before = others()
        remember(self.server, home=self.home, include=namespace)
        assert others() == before

    @invariant()
    def no_change_is_ever_lost(self):
        """Those of dropped tables are out of sight, so the store itself is read."""
        with Store.open(self.home / "store.db") as store:
            histories = [store.history(each.id) for each in store.stored("lake").values()]
        now = Counter((c.kind, c.column, c.old, c.new) for h in histories for c in h.changes)
        assert self.recorded.keys() <= now.keys()
        # Two records of one table merge, and what both had recorded is then kept once.
        assert self.recorded <= now or len(histories) < self.records
        self.recorded, self.records = now, len(histories)

    @rule(faults=st.lists(st.tuples(PLACES, FAULTS), min_size=1, max_size=3))
    def sync_through_faults(self, faults):
        remembered = self.remembered()
        for place, fault in faults:
            self.server.fail(place, fault)
        try:
            remember(self.server, home=self.home)
        except CatalogError:
            assert self.remembered() == remembered
        self.server.heal()
        now = self.remembered()
        for name, uuid in remembered.items():
            if name in self.live and self.live[name]["table-uuid"] == uuid:
                assert now.get(name) == uuid

    @rule()
    def sync_cleanly(self):
        assert remember(self.server, home=self.home).complete
        lake = Lakehouse(self.home)
        assert self.remembered() == {name: m["table-uuid"] for name, m in self.live.items()}
        for name, metadata in self.live.items():
            shown = lake.show(name)
            assert [c.name for c in shown.columns] == [
                f["name"] for f in metadata["schemas"][-1]["fields"]
            ]
            assert shown.unverified is None
        fresh = Path(self.folder.name, f"fresh-{next(self.seeds)}")
        remember(self.server, home=fresh)
        ours, theirs = everything(lake), everything(Lakehouse(fresh))
        assert ours["joins"] == theirs["joins"]
        assert list(map(present, ours["tables"])) == list(map(present, theirs["tables"]))
        for kept, seen in zip(ours["commits"], theirs["commits"], strict=True):
            assert [c["id"] for c in kept if c["state"] == "main"] == [c["id"] for c in seen]

    def put(self, name, metadata):
        self.live[name] = metadata
        self.server.put(name, metadata)

    def remembered(self):
        lake = Lakehouse(self.home)
        return {summary.name: lake.show(summary.name).uuid for summary in lake.tables()}


TestAnySequence = Lake.TestCase
SEQUENCES = 25 if os.environ.get("CI") else 8
TestAnySequence.settings = settings(max_examples=SEQUENCES, stateful_step_count=20)
