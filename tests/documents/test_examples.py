"""The examples run as written, each against a Cognee of its own."""

from pathlib import Path

import pytest

from tests.support import processes
from tests.support.cognee_env import cognee_env
from tests.support.llm import ANSWER, StandInLLM

pytestmark = pytest.mark.cognee

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(example, environment):
    done = processes.forked(EXAMPLES / example, env=environment | {"PYTHONPATH": str(EXAMPLES)})
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_exact_route(home):
    output = run("exact_route.py", cognee_env(home))

    assert "Added: 2\nBest match: finance.orders\nRemoved: 1\n" in output
    assert "day(placed)" in output
    assert "scratch" not in output


def test_the_document_route(home, dlt_folder):
    with StandInLLM() as llm:
        settings = {**llm.environment, "DLT_DATA_DIR": str(dlt_folder)}
        output = run("document_route.py", cognee_env(home, settings))

    assert ANSWER in output
    assert any("day(placed)" in call.user for call in llm.calls if "partitioned?" in call.user)
