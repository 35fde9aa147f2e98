"""A REST catalog that misbehaves costs bounded time, and never a table."""

import gzip
import subprocess
import sys
import time

import pytest

from cognee_iceberg.errors import ConfigError, UnreachableError
from cognee_iceberg.metadata import wire
from tests.support.catalogs import counts, failures, table
from tests.support.rest_server import Response, error


@pytest.fixture
def synced(rest, memory):
    """Syncs again, after a first sync of `a.t`, `b.t` and `b.c.t`."""
    for name in ("a.t", "b.t", "b.c.t"):
        rest.put(name, table())
    memory.sync(**rest.properties)
    rest.requests.clear()
    return lambda **properties: memory.sync(**rest.properties, **properties)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


def slow_down(retry_after):
    return Response(429, error(429).body, {"Retry-After": retry_after})


def test_a_denied_namespace_is_kept_and_marked(rest, memory, synced):
    rest.fail("namespaces/b|parent=b", 403)

    assert failures(synced()) == [("b", "denied")]
    assert memory.names() == ["a.t", "b.c.t", "b.t"]
    assert "denied" in memory["b.c.t"].unverified

    rest.heal()
    assert synced().complete
    assert memory["b.c.t"].unverified is None


def test_a_denied_table_is_kept_and_the_command_exits_3(rest, memory, synced):
    rest.fail("/a/tables/t", 403)
    command = [sys.executable, "-m", "cognee_iceberg", "sync", "lake", "--no-cognee"]

    done = subprocess.run([*command, "--uri", rest.uri], capture_output=True, text=True)

    assert done.returncode == 3
    assert "denied" in (done.stdout + done.stderr).lower()
    assert "denied" in memory["a.t"].unverified


def test_tables_are_read_where_only_the_namespaces_properties_are_denied(rest, synced):
    rest.fail("namespaces/a$", 403)
    assert synced().complete


@pytest.mark.parametrize(
    "answer",
    [
        Response(404, b"<html>No such route</html>"),
        Response(404),
        Response(403, b"<html>Blocked by the firewall</html>"),
        error(403, "ExpiredTokenException"),
        error(401),
        error(404, "NotFoundException", "Failed to open input stream for file"),
        error(404, "NoSuchWarehouseException"),
        error(500, "NoSuchTableException"),
        Response(200, b"<html>Please sign in</html>"),
        Response(200, {}),
        Response(204),
        Response(304),
        Response(302, headers={"Location": "/elsewhere"}),
    ],
    ids=lambda answer: f"{answer.status} {answer.body!s:.40}",
)
def test_nothing_but_the_catalogs_own_word_is_a_drop(rest, memory, synced, answer):
    rest.drop("a.t")
    rest.fail("/a/tables/t", answer)

    assert [failure.name for failure in synced().failed] == ["a.t"]
    assert "a.t" in memory.names()
    assert not rest.asked("elsewhere")


@pytest.mark.parametrize(
    ("place", "answer"),
    [("parent=b$", 400), ("c/tables$", Response(200, {"message": "Down for maintenance"}))],
)
def test_a_denial_is_no_drop_if_the_listing_only_seemed_complete(
    rest, memory, synced, place, answer
):
    rest.fail(place, answer)
    rest.fail("c/tables/t", 403)

    assert not synced().complete
    assert "b.c.t" in memory.names()


def test_an_entry_that_is_not_iceberg_is_counted(rest, synced):
    rest.put("a.csv", table())
    rest.fail("/tables/csv", error(404, "NoSuchIcebergTableException"))
    report = synced()
    assert (report.not_iceberg, report.complete) == (1, True)


@pytest.mark.parametrize("fault", [429, 500, 502, 503, 504, "hang up"])
def test_a_passing_fault_is_retried(rest, synced, fault):
    rest.fail("/a/tables/t", fault, times=3)
    rest.fail("/config", fault, times=1)
    assert synced().complete


@pytest.mark.parametrize("fault", [429, 503, "hang up"])
def test_a_lasting_fault_fails_that_table_after_four_attempts(rest, memory, synced, fault):
    rest.fail("/a/tables/t", fault)

    report = synced(workers="1")

    assert (failures(report), report.unchanged) == ([("a.t", "unreachable")], 2)
    assert len(rest.asked("/a/tables/t")) == 4


def test_silence_times_out(rest, synced):
    rest.fail("/a/tables/t", "silence")

    (failure,) = synced(timeout="1").failed

    assert (failure.name, failure.cause) == ("a.t", "unreachable")
    assert "timed out" in failure.error
    assert len(rest.asked("/a/tables/t")) <= 2


def test_retry_after_is_honoured(rest, reader, pauses):
    rest.fail("/config", slow_down("7"), times=2)
    reader(**rest.properties)
    assert pauses == [7, 7]


@pytest.mark.parametrize("retry_after", ["3600", "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_a_retry_after_too_far_off_fails_at_once(rest, reader, pauses, retry_after):
    rest.fail("/config", slow_down(retry_after))
    with pytest.raises(UnreachableError, match="429"):
        reader(**rest.properties)
    assert pauses == []


def test_a_retry_after_that_makes_no_sense_is_ignored(rest, reader):
    rest.fail("/config", slow_down("soon"), times=1)
    assert reader(**rest.properties).address == rest.uri


@pytest.fixture
def many(rest):
    for number in range(200):
        rest.put(f"a.t{number:03}", table())


@pytest.mark.usefixtures("many")
class TestAnOutageInMidRun:
    def test_stops_the_retries_and_lets_healthy_tables_through(self, rest, memory):
        rest.fail("/tables/t0", 503)

        report = memory.sync(workers="1", **rest.properties)

        assert (len(report.failed), report.added) == (100, 100)
        assert len(rest.asked("/tables/t0")) == 100 + 8 * 3

    def test_stops_asking_a_server_that_has_gone_silent(self, rest, memory):
        memory.sync(**rest.properties)
        rest.requests.clear()
        rest.fail("/tables/t", "silence")

        report = memory.sync(timeout="1", workers="8", **rest.properties)

        assert {failure.cause for failure in report.failed} == {"unreachable"}
        assert (counts(report), len(memory.names())) == ((0, 0, 0, 0), 200)
        assert len(rest.asked("/tables/t")) < 50

    def test_stops_asking_a_server_that_only_says_slow_down(self, rest, memory):
        rest.fail("/tables/t", slow_down("0"))
        assert len(memory.sync(workers="1", **rest.properties).failed) == 200
        assert len(rest.asked("/tables/t")) == 8 * 4


@pytest.mark.parametrize("trick", ["declared", "compressed"])
def test_an_oversized_reply_is_refused_alone(rest, synced, monkeypatch, trick):
    if trick == "declared":
        rest.fail("/a/tables/t", Response(200, b"{", {"Content-Length": str(2**40)}))
    else:
        monkeypatch.setattr(wire, "MAX_BYTES", 2**20)
        bomb = gzip.compress(b" " * 2**23)
        rest.fail("/a/tables/t", Response(200, bomb, {"Content-Encoding": "gzip"}))

    report = synced()

    assert (failures(report), report.unchanged) == ([("a.t", "unreadable")], 2)
    assert "larger than the limit" in report.failed[0].error


def test_an_unreachable_catalog_says_so_and_creates_nothing(memory, home, dead_port):
    with pytest.raises(UnreachableError, match=f"No answer from http://127.0.0.1:{dead_port}") as e:
        memory.sync(uri=f"http://user:hunter2@127.0.0.1:{dead_port}")
    assert "hunter2" not in str(e.value)
    assert not home.exists()


@pytest.mark.parametrize("answer", [Response(404, b"<html>"), Response(200, b"<html>")])
def test_a_uri_that_is_no_catalog_says_so(rest, memory, home, answer):
    rest.fail("", answer)
    with pytest.raises(ConfigError, match="the catalog's root"):
        memory.sync(**rest.properties)
    assert not home.exists()
