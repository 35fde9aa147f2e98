"""Random DDL and faults on a REST catalog. An error is never a drop, and a clean sync is exact."""

import tempfile
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from benchmarks.forge import append, evolve, table
from cognee_iceberg import Lakehouse
from cognee_iceberg.catalogs import retry
from cognee_iceberg.errors import CatalogError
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


class Lake(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.server = tempfile.TemporaryDirectory(), RestServer().__enter__()
        self.home, self.live, self.seeds = Path(self.folder.name, "home"), {}, count()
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

    @rule(name=NAMES)
    def create(self, name):
        columns = [("id", "long"), ("user_id", "long"), ("post_id", "long")]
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
        assert all(ours[part] == theirs[part] for part in ("tables", "commits", "joins"))

    def put(self, name, metadata):
        self.live[name] = metadata
        self.server.put(name, metadata)

    def remembered(self):
        lake = Lakehouse(self.home)
        return {summary.name: lake.show(summary.name).uuid for summary in lake.tables()}


TestAnySequence = Lake.TestCase
TestAnySequence.settings = settings(max_examples=20, stateful_step_count=20)
