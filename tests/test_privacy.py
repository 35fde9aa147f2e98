"""Traces system calls, which also shows what native libraries do behind Python's back."""

import os
import re
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest

from cognee_iceberg.demo import sample_lake
from tests.support.cognee_env import plain_env
from tests.support.rest_server import RestServer
from tests.support.stories import COMMAND

QUIETENED = ("TELEMETRY", "LITELLM_", "GLINER_", "AWS_EC2_", "HF_HUB_OFFLINE")


@pytest.mark.cognee
@pytest.mark.server
def test_by_default_only_the_catalog_is_contacted_and_only_metadata_is_opened(tmp_path, home):
    if not shutil.which("strace"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("strace is not installed")
    from cognee_iceberg.embedding import embed

    embed(["The first download is the one other connection."])
    # What the test suite turns off, the command line must turn off by itself.
    env = {k: v for k, v in plain_env().items() if not any(part in k for part in QUIETENED)}
    (lake := tmp_path / "lake").mkdir()
    catalog = sample_lake.build(lake)
    with RestServer() as server:
        for namespace in catalog.list_namespaces():
            for table in map(catalog.load_table, catalog.list_tables(namespace)):
                server.put(
                    table.name(), table.metadata.model_dump_json().encode(), table.metadata_location
                )
        calls = ""
        for arguments in (
            ["sync", "served", "--uri", server.uri, "--warehouse", lake],
            ["sync", "demo", "--uri", catalog.properties["uri"], "--no-cognee"],
            ["find", "refunds"],
            ["ask", "Which tables hold refunds?"],
            ["audit"],
        ):
            trace = [
                "strace",
                "-f",
                "--seccomp-bpf",
                "-e",
                "trace=%network,openat",
                "-o",
                tmp_path / "calls",
            ]
            subprocess.run(
                [*trace, *COMMAND, "--home", home, *arguments],
                env=env,
                check=True,
                capture_output=True,
            )
            calls += (tmp_path / "calls").read_text()
    catalog.close()

    contacted = re.findall(
        r"(?:connect|sendto|sendm+sg)\(.*?sin6?_port=htons\((\d+)\).*?\"(.*?)\"", calls
    )
    assert set(contacted) == {(str(urlsplit(server.uri).port), "127.0.0.1")}
    opened = set(re.findall(rf'"{re.escape(str(lake))}/(?!catalog\.db)([^"]+)"', calls))
    assert len(opened) > 5 and all(name.endswith(".metadata.json") for name in opened)
    assert list(lake.rglob("*.parquet")) and list(lake.rglob("*.avro"))
