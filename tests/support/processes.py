"""Runs `-m MODULE`, `-c CODE` or a file in a process of its own, and captures its output."""

import atexit
import gc
import multiprocessing
import os
import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from subprocess import CompletedProcess, run
from tempfile import TemporaryDirectory

# lancedb is not among them, since it starts a thread that a fork would lose.
_LIBRARIES = """aiohttp alembic.command azure.identity dateparser.search dlt fastapi instructor
lance_namespace litellm networkx openai.resources pandas playwright.async_api pypdf rdflib
redis.asyncio sqlalchemy.ext.asyncio"""

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, *_LIBRARIES.split()])
# With so many modules, the collector at its usual pace takes a third of the time of importing.
gc.set_threshold(100_000)


def fresh(*arguments: object, env: Mapping[str, str], cwd: Path | None = None) -> CompletedProcess:
    command = [sys.executable, "-P", *map(str, arguments)]
    return run(command, env=env, cwd=cwd, capture_output=True, text=True)


def forked(*arguments: object, env: Mapping[str, str], cwd: Path | None = None) -> CompletedProcess:
    """Starts with Cognee's libraries imported, which saves most of the time of `import cognee`.

    Cognee and this package are imported anew, so they read the settings in `env`.
    """
    arguments = list(map(str, arguments))
    with TemporaryDirectory() as folder:
        outputs = [Path(folder, "stdout"), Path(folder, "stderr")]
        process = _context.Process(target=_main, args=(arguments, dict(env), cwd, outputs))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return CompletedProcess(arguments, process.exitcode, *map(Path.read_text, outputs))


def _main(arguments: list[str], env: dict[str, str], cwd: Path | None, outputs: list[Path]) -> None:
    gc.freeze()
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd or ".")
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    try:
        if arguments[0] == "-m":
            sys.argv = arguments[1:]
            runpy.run_module(arguments[1], run_name="__main__")
        elif arguments[0] == "-c":
            sys.argv = ["-c", *arguments[2:]]
            exec(arguments[1], {"__name__": "__main__"})
        else:
            sys.argv = arguments
            runpy.run_path(arguments[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()  # multiprocessing would leave without running them.
