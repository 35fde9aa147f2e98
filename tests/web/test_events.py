"""OpenLineage events over HTTP."""

import asyncio
import gzip
import json
from functools import partial
from uuid import uuid4

import pytest
from msgspec import Raw
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState

from cognee_iceberg import Lakehouse
from cognee_iceberg.errors import StoreError
from cognee_iceberg.model.times import now
from cognee_iceberg.pipeline.import_openlineage import import_events
from cognee_iceberg.web.events import MAX_EVENT_BYTES, EventReceiver
from tests.support.events import dataset, event
from tests.support.forge import table
from tests.support.stories import remember
from tests.support.web import command_serving, served

API, TOKEN, GZIP = "/api/v1/lineage", "a-long-secret", {"Content-Encoding": "gzip"}


@pytest.fixture
def receiver(home):
    with served(home, import_events=partial(import_events, home=home)) as client:
        yield client


def test_the_stock_client_posts_runs_and_their_edges_survive_a_kill(forge, home):
    for name in ("raw", "plain", "zipped"):
        forge.put(f"shop.{name}", table([("id", "long")]))
    remember(forge)
    arguments = "--home", home, "serve", "--accept-lineage"
    with command_serving(*arguments, COGNEE_ICEBERG_TOKEN=TOKEN) as (server, url):
        transport = {"type": "http", "url": url, "timeout": 60}
        transport["auth"] = {"type": "api_key", "apiKey": TOKEN}
        for name, options in (("plain", {}), ("zipped", {"compression": "gzip"})):
            run = RunEvent(
                eventType=RunState.COMPLETE,
                eventTime=now().isoformat(),
                run=Run(str(uuid4())),
                job=Job("etl", name),
                inputs=[InputDataset("trino://trino:8080", "lake.shop.raw")],
                outputs=[OutputDataset("trino://trino:8080", f"lake.shop.{name}")],
            )
            OpenLineageClient(config={"transport": transport | options}).emit(run)
        server.kill()
    found = [(row.name, row.job) for row in Lakehouse().impact("shop.raw")]
    assert found == [("shop.plain", "etl/plain"), ("shop.zipped", "etl/zipped")]


def test_an_edge_appears_on_the_next_page_with_its_secrets_masked(receiver):
    source = dataset("orders", "postgres://etl:hunter2@db:5432")
    assert receiver.post(API, json=[event(1, [source], ["shop.copy"])]).json() == {"stored": 1}
    page = receiver.get("/lineage", params={"name": "shop.copy"}).text
    assert "postgres://db:5432/orders" in page and "hunter2" not in page


def test_a_bad_request_names_its_cause_and_stores_nothing(receiver, home):
    sound = json.dumps(event(1, ["a.b"], ["a.c"])).encode()
    for body, headers, status, cause in [
        (b"", {}, 400, "truncated"),
        (sound[:-1], {}, 400, "truncated"),
        (b"{}", {}, 400, "eventTime"),
        (sound.replace(b"2026-03", b"March"), {}, 400, "not an ISO 8601 time"),
        (b"[%s, 7]" % sound, {}, 400, "$[1]"),
        (sound, GZIP, 400, "not gzip"),
        (gzip.compress(sound)[:-9], GZIP, 400, "cut short"),
        (sound, {"Content-Encoding": "br"}, 415, "gzip"),
        (iter([bytes(2**20)] * 17), {}, 413, "limit of 16 MiB"),
        (gzip.compress(sound + b" " * MAX_EVENT_BYTES, 1), GZIP, 413, "limit of 16 MiB"),
    ]:
        answer = receiver.post(API, content=body, headers=headers)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
    assert not home.exists()


def test_an_event_that_cannot_be_stored_is_not_acknowledged(receiver, home):
    home.mkdir()
    (home / "store.db").write_text("This is no database. " * 100)
    assert receiver.post(API, json=event(1, ["a.b"], ["a.c"])).status_code == 503


async def test_concurrent_events_are_stored_together_and_a_bad_one_fails_alone():
    batches = []

    def counting(payloads):
        batches.append(len(payloads))
        import_events(payloads)

    events = [event(n, ["a.hub"], [f"a.t{n}"], job=f"job{n}x") for n in range(33)]
    receiver = EventReceiver(counting)
    await asyncio.gather(*(receiver.store(Raw(json.dumps(each))) for each in events))
    assert batches == [1, 32] and Lakehouse().impact("a.hub").total == 33

    events = [event(n, ["a.other"], [f"a.u{n}"], job=f"other{n}x") for n in range(4)]
    events[2] = {}
    stored = (receiver.store(Raw(json.dumps(each))) for each in events)
    outcomes = await asyncio.gather(*stored, return_exceptions=True)
    assert [outcome is None for outcome in outcomes] == [True, True, False, True]
    assert Lakehouse().impact("a.other").total == 3


async def test_a_store_that_is_down_is_tried_once_for_a_batch():
    tries = []

    def down(payloads):
        tries.append(len(payloads))
        raise StoreError("down")

    receiver = EventReceiver(down)
    stored = (receiver.store(Raw("{}")) for _ in range(5))
    outcomes = await asyncio.gather(*stored, return_exceptions=True)
    assert tries == [1, 4] and all(isinstance(outcome, StoreError) for outcome in outcomes)
