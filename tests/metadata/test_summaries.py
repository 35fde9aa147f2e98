"""The keys that writers add to their snapshots, as `commits` gives them."""

import pytest
from msgspec.structs import replace

from cognee_iceberg import Lakehouse
from cognee_iceberg.metadata.remasking import remask_state
from cognee_iceberg.metadata.summaries import KEY_LENGTH, KEYS_KEPT, VALUE_LENGTH, writer_keys
from cognee_iceberg.model.redaction import NOT_KEPT
from cognee_iceberg.render.results import cells
from tests.support.forge import append, table
from tests.support.stories import remember


def committed(forge, keys):
    metadata = append(table([("id", "long")]), 3)
    metadata["snapshots"][-1]["summary"] |= keys
    forge.put("a.t", metadata)
    assert not remember(forge).failed
    return Lakehouse().commits("a.t")[0]


def test_commits_give_the_writers_keys_and_none_of_icebergs(forge, home):
    own = {"airflow.dag_id": "orders", "git_sha": "57396d628cb9f92e121f9c2919398475393f0a3a"}
    icebergs = {"added-dvs": "1", "app-id": "a-1", "spark.app.id": "a-1", "manifests-kept": "2"}
    private = {"partitions.email=ann@x.org": "added-records=3", "db.password": "hunter2-x9"}
    commit = committed(forge, own | icebergs | private | {"attempt": 2})
    assert commit.summary == own | {"attempt": "2", "db.password": "***"}
    assert "airflow.dag_id=orders" in cells(commit, qualified=False)[0][1]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"orders" in stored
    assert b"ann@x.org" not in stored
    assert b"hunter2" not in stored


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("highWatermark", "4711"),
        ("max_customer_id", "4711"),
        ("last_processed_key", "ann"),
        ("overwrite.partition", "NO"),
        ("sql", "select 1"),
        ("reason", "email = 'ann@x.org'"),
        ("target", "country=NO/city=Oslo"),
        ("state", '{"name": "Ann"}'),
        ("state", {"name": "Ann"}),
    ],
)
def test_a_value_that_may_come_from_rows_is_not_kept(key, value):
    assert writer_keys({key: value}, None) == {key: NOT_KEPT}


@pytest.mark.parametrize(
    "key", ["flink.max-committed-checkpoint-id", "spark.sql.streaming.queryId", "last_run_id"]
)
def test_ids_of_runs_are_kept(key):
    assert writer_keys({key: "42"}, None) == {key: "42"}


def test_keys_are_bounded_in_number_and_length():
    kept = writer_keys({f"{n:03} {'key ' * 99}": "word " * 999 for n in range(99)}, None)
    assert len(kept) == KEYS_KEPT
    assert max(map(len, kept)) <= KEY_LENGTH
    assert max(map(len, kept.values())) <= VALUE_LENGTH


def test_stored_keys_are_masked_again(forge):
    committed(forge, {})
    with Lakehouse()._store() as store:
        state = store.state(store.stored("lake")["a.t"].id)
    leaky = replace(state.activity.commits[0], summary={"api_key": "hunter2-x9"})
    state = remask_state(replace(state, activity=replace(state.activity, commits=(leaky,))))
    assert state.activity.commits[0].summary == {"api_key": "***"}
