import json
import signal
import subprocess
from contextlib import contextmanager
from threading import Event

import pytest

from tests.support.cognee_env import plain_env
from tests.support.forge import table
from tests.support.rest_server import RestServer
from tests.support.stories import COMMAND, names


@contextmanager
def syncing(home, server, *options):
    command = [*COMMAND, "--home", home, "sync", "lake", "--uri", server.uri, "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=plain_env(), **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_watch_follows_the_catalog_through_an_outage_and_stops_on_a_signal(home, stop):
    with RestServer() as server:
        server.put("a.one", table([("id", "long")]))
        with syncing(home, server, "--watch", "0.2s", "--no-cognee") as watch:
            assert json.loads(watch.stdout.readline())["added"] == 1
            server.fail("/config", 403)
            assert "Trying again" in watch.stderr.readline()
            server.put("a.two", table([("id", "long")]))
            server.heal()
            assert any(json.loads(line)["added"] for line in watch.stdout)
            assert names() == ["a.one", "a.two"]
            watch.send_signal(stop)
            assert watch.wait() == 0
            assert "Traceback" not in watch.stderr.read()


def test_ctrl_c_ends_a_sync_that_is_waiting_for_the_catalog(home):
    with RestServer() as server:
        server.put("a.one", table([("id", "long")]))
        waiting = Event()

        def never_answer(request):
            if request.target.endswith("/one"):
                waiting.set()
                return "silence"
            return None

        server.intercept = never_answer
        with syncing(home, server, "--no-cognee", "-p", "timeout=3600") as sync:
            assert waiting.wait(60)
            sync.send_signal(signal.SIGINT)
            assert sync.wait(60) == 130
            assert sync.stderr.read().startswith("Stopped.")
