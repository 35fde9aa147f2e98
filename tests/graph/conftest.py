import json
import subprocess
import sys

import pytest

from cognee_iceberg import sync
from tests.support import processes
from tests.support.cognee_env import dataset, plain_env  # noqa: F401
from tests.support.forge import table, view
from tests.support.llm import llm  # noqa: F401
from tests.support.stock_reader import look


@pytest.fixture
def shop(forge):
    """A catalog with a join, a view, an owner of one table, and a namespace of one table."""
    customers = [("customer_id", "long"), ("email", "string", "Contact address")]
    orders = [
        ("order_id", "long"),
        ("customer_id", "long", "Who ordered"),
        ("fax_line", "string"),
        ("ship_to", [("city", "string"), ("floor", "int")]),
        ("placed_at", "timestamptz"),
    ]
    sales = {"owner": "sales_team"}
    forge.put("sales.customers", table(customers, keys=["customer_id"], properties=sales, seed=1))
    forge.put(
        "sales.orders",
        table(
            orders,
            keys=["order_id"],
            partition=[("placed_at", "day")],
            properties={**sales, "comment": "One row per purchase"},
            commits=3,
            seed=2,
        ),
    )
    forge.put(
        "sales.buyers", view("SELECT customer_id FROM sales.orders", [("customer_id", "long")])
    )
    forge.put(
        "scratch.temp_payroll",
        table([("salary", "double")], properties={"owner": "interns"}, commits=1, seed=3),
    )
    return forge


class Memory:
    """One dataset of the in-process Cognee."""

    def __init__(self, name):
        self.dataset, self._copies = name, 0

    async def sync(self, forge, **options):
        """Sync, and return what was published."""
        report = await self.attempt(forge, **options)
        assert report.complete, report
        return report.cognee

    async def attempt(self, forge, **options):
        options = {"dataset": self.dataset, "allow_mass_removal": True, **options}
        return await sync(forge.name, properties=forge.properties, **options)

    async def look(self, *questions):
        return await look(self.dataset, questions)

    async def content(self):
        return (await self.look()).content()

    async def fresh_content(self, forge):
        """What a new dataset would hold."""
        self._copies += 1
        other = Memory(f"{self.dataset}_{self._copies}")
        await other.sync(forge)
        return await other.content()


@pytest.fixture
def memory(dataset):  # noqa: F811
    return Memory(dataset)


@pytest.fixture
def command(home):
    """Runs the command line as a process, with `--json`, and returns its document and stderr.

    The process is forked, unless it is to be as `fresh` as a user's.
    """

    def run(*arguments, env={}, code=0, fresh=False):  # noqa: B006
        arguments = "-m", "cognee_iceberg", *arguments, "--json"
        env = plain_env({"COGNEE_ICEBERG_HOME": str(home), **env})
        done = (processes.fresh if fresh else processes.forked)(
            *arguments, env=env, cwd=home.parent
        )
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout), done.stderr

    return run


_STOP_AT_COGNEE = """
import os, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == "cognee" and os._exit(7))
"""


def without_cognee(script, *arguments, env):
    """Run a script, and return what it printed, or None as soon as it would import Cognee."""
    command = [sys.executable, "-c", _STOP_AT_COGNEE + script, *arguments]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 7), done.stderr
    return None if done.returncode else done.stdout
