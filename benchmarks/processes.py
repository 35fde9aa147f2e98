"""Times whole processes, start-up included, and watches the memory of their process trees."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from threading import Event, Thread
from time import perf_counter
from typing import NamedTuple

import psutil

OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "ORT_DISABLE_TELEMETRY": "1",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "TELEMETRY_DISABLED": "1",
}


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    @property
    def last_line(self):
        return json.loads(self.output.splitlines()[-1])

    @property
    def report(self):
        return json.loads(self.output)


def timed(*command: object, **env: str) -> Run:
    peak, ended = [0], Event()

    def watch(root: psutil.Process) -> None:
        while not ended.wait(0.25):
            with suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
                peak[0] = max(peak[0], sum(each.memory_info().rss for each in tree))

    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start = perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), env=os.environ | OFFLINE | env, stdout=output, stderr=errors
        )
        Thread(target=watch, args=[psutil.Process(process.pid)]).start()
        failed = process.wait()
        seconds = perf_counter() - start
        ended.set()
        for file in (output, errors):
            file.seek(0)
        if failed:
            raise SystemExit(f"{command} failed:\n{output.read()[-2000:]}{errors.read()[-2000:]}")
        return Run(seconds, peak[0] / 1e6, output.read())


def ours(home: Path, *arguments: object) -> Run:
    return timed(sys.executable, "-m", "cognee_iceberg", "--home", home, *arguments, "--json")


def typical(run, times: int = 5) -> float:
    """The median of several runs, in seconds."""
    return median(run().seconds for _ in range(times))
