"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import ast
import inspect
import json
import re
import shlex
from pathlib import Path
from typing import get_args

import pytest

from cognee_iceberg import Lakehouse, detach, errors, sync
from cognee_iceberg.cli.main import main
from cognee_iceberg.demo import sample_lake, showcase
from cognee_iceberg.lakehouse.api import QUERIES
from cognee_iceberg.model import ChangeKind
from cognee_iceberg.model.findings import FindingKind
from tests.support.cognee_env import dataset  # noqa: F401
from tests.support.stories import run_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / name).read_text()


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)


def public(thing):
    return [name for name in dir(thing) if not name.startswith("_")]


@pytest.fixture
def prod(tmp_path):
    """The demo's lakehouse, as the catalog `prod` of pyiceberg's configuration."""
    catalog = sample_lake.build(tmp_path, "prod")
    catalog.close()
    return {"PYICEBERG_CATALOG__PROD__URI": catalog.properties["uri"]}


def test_every_command_and_option_is_documented():
    manual = page("docs/commands.md")
    for name, command in main.commands.items():
        assert f"\n## {name}\n" in manual
        for option in (spelling for each in command.params for spelling in each.opts):
            assert not option.startswith("-") or re.search(rf"[` ]{option}\b", manual), option


@pytest.mark.parametrize(
    ("name", "things"),
    [
        ("mcp", [query.tool for query in QUERIES]),
        ("python", [*public(Lakehouse), *inspect.signature(sync).parameters]),
        ("python", [name for name in vars(errors) if name.endswith("Error")]),
        ("history", get_args(ChangeKind)),
        ("insights", get_args(FindingKind)),
    ],
)
def test_every_public_name_is_documented(name, things):
    assert [thing for thing in things if thing not in page(f"docs/{name}.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_json_is_valid(path):
    prose = re.sub(r"```.*?```|`[^`]*`", "", path.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings]
    assert all(map(json.loads, blocks(path, "json")))
    assert path.name == "README.md" or f"(docs/{path.name})" in page("README.md")


def test_the_commands_in_the_manual_run(prod, home):
    assert run_command(home, "sync", "prod", "--no-cognee", env=prod).returncode == 0
    lines = [line for block in blocks("docs/commands.md", "sh") for line in block.splitlines()]
    assert len(lines) > 10
    for line in lines:
        result = run_command(home, *shlex.split(line)[1:], env=prod)
        assert result.returncode == 0, (line, result.stderr)


async def test_the_readme_shows_real_output(tmp_path, home):
    def untimed(text):
        return " ".join(re.sub(r"\d{4}-\d\d-\d\d [\d:]{8}", "", text).split())

    await showcase.build(tmp_path, home)
    examples = "".join(blocks("README.md", "console")).split("$ cognee-iceberg ")[1:]
    assert len(examples) == 4
    for example in examples:
        line, _, shown = example.partition("\n")
        pattern = ".*".join(re.escape(untimed(part)) for part in shown.split("…"))
        assert re.fullmatch(pattern, untimed(run_command(home, *shlex.split(line)).stdout)), line


@pytest.mark.cognee
@pytest.mark.usefixtures("dataset")
async def test_the_python_in_the_manual_runs(prod, monkeypatch, capsys, request):
    monkeypatch.setenv(*prod.popitem())
    request.addfinalizer(detach)
    pages = "README.md", "docs/python.md", "docs/agents.md"
    for block in (block for name in pages for block in blocks(name, "python")):
        if awaiting := eval(compile(block, "manual", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {}):
            await awaiting
    printed = capsys.readouterr().out
    assert "column_renamed amount True" in printed
    assert "Since tag v1.0" in printed
