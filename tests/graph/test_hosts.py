"""The exact route as a guest: in a user's process, beside other processes, and offline."""

import json
import os
import shutil
import sys
from textwrap import dedent

import pytest

from cognee_iceberg.errors import CogneeError
from tests.support import processes
from tests.support.cognee_env import cognee_env, plain_env

pytestmark = pytest.mark.cognee


def python(script, *arguments, env):
    done = processes.fresh("-c", dedent(script), *arguments, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def test_a_remote_cognee_is_refused(shop, memory, monkeypatch):
    monkeypatch.setattr(sys.modules["cognee.api.v1.serve.state"], "_remote_client", object())

    [reason] = (await memory.attempt(shop)).behind

    assert "cognee.serve()" in reason


async def test_the_hosts_settings_are_left_as_they_were(shop, memory):
    from cognee.context_global_variables import graph_db_config

    before = dict(os.environ)
    await memory.sync(shop)

    assert dict(os.environ) == before
    assert graph_db_config.get() is None


async def test_reading_an_unknown_dataset_says_to_sync(dataset):
    from cognee_iceberg.graph.retrieve import retrieve

    with pytest.raises(CogneeError, match="Run a sync first"):
        await retrieve("anything", dataset)


def test_a_script_syncs_repeatedly_through_cognees_workers(shop, home):
    """Cognee's own defaults, under which each database lives in a process of its own."""
    env = cognee_env(home)
    del env["GRAPH_DATABASE_SUBPROCESS_ENABLED"], env["VECTOR_DB_SUBPROCESS_ENABLED"]
    script = """
        import asyncio, gc, json, os, pathlib, sys, ladybug
        gc.set_threshold(100_000)
        from cognee_iceberg import forget, sync

        def run():
            return asyncio.run(sync("lake", properties={"uri": sys.argv[1]})).cognee.written

        counts = [run(), run()]
        asyncio.run(forget("lake", "sales.orders"))
        counts.append(run())
        [file] = pathlib.Path(os.environ["SYSTEM_ROOT_DIRECTORY"]).rglob("*.lbug")
        ladybug.Database(file).close()
        print(json.dumps(counts))
        gc.freeze()
    """
    first, second, third = json.loads(python(script, shop.uri, env=env))

    assert first > third > second == 0


def test_the_command_line_touches_no_network_and_survives_losing_its_cognee(shop, home, command):
    first, _ = command("sync", "lake", "--uri", shop.uri)
    shutil.rmtree(home / "cognee")
    script = """
        import runpy, sys

        def refuse(event, arguments):
            if event in ("socket.connect", "socket.getaddrinfo"):
                print("network:", arguments)
                raise OSError("No network in this test.")

        sys.addaudithook(refuse)
        runpy.run_module("cognee_iceberg", run_name="__main__")
    """
    env = plain_env({"COGNEE_ICEBERG_HOME": str(home)})
    output = python(script, "sync", "lake", "--uri", shop.uri, "--json", env=env)

    assert "network:" not in output
    assert json.loads(output)["cognee"]["written"] == first["cognee"]["written"]
