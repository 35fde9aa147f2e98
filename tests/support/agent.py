"""An agent in a process of its own, with Cognee's default settings and nothing of this package."""

import asyncio
import gc
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryFile


@contextmanager
def running_agent(env: Mapping[str, str]) -> Iterator[Callable[[str, str], str]]:
    """Gives a function of a question and a search type, or "recall". No search may log an error."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command, env = [sys.executable, "-P", __file__], {**env, "HF_HUB_OFFLINE": "1"}
    with TemporaryFile("w+") as log:

        def logged() -> str:
            log.seek(0)
            return log.read()

        def ask(question: str, how: str) -> str:
            print(json.dumps([question, how]), file=process.stdin, flush=True)
            for line in process.stdout:
                if line.startswith("answer "):
                    return json.loads(line.removeprefix("answer "))
            raise AssertionError(logged())

        with subprocess.Popen(command, env=env, stderr=log, **pipes) as process:
            yield ask
            process.communicate()
        assert process.returncode == 0 and "Traceback" not in logged(), logged()


async def _serve() -> None:
    import cognee

    while line := await asyncio.to_thread(sys.stdin.readline):
        question, how = json.loads(line)
        if how == "recall":
            found = await cognee.recall(question, datasets=["lakehouse"])
        else:
            found = await cognee.search(question, cognee.SearchType[how], datasets=["lakehouse"])
        print("answer", json.dumps(str(found)), flush=True)


if __name__ == "__main__":
    gc.set_threshold(100_000)
    asyncio.run(_serve())
    gc.freeze()
