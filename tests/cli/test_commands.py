import json
import shlex
import socket
import subprocess

import pytest
from click.testing import CliRunner

from cognee_iceberg import __version__
from cognee_iceberg.cli.main import main
from cognee_iceberg.render.terminal import aligned
from tests.support.forge import evolve, fields, table, view
from tests.support.rest_server import RestServer
from tests.support.secrets import HARMLESS, MARK, SECRET_KEYS, SECRET_TEXTS
from tests.support.stories import COMMAND, remember, run_command

ORDERS = [("order_id", "long"), ("customer_id", "long"), ("placed_at", "timestamp")]
QUERIES = [
    "status",
    "tables",
    "show sales.orders",
    "find orders",
    "changes",
    "commits sales.orders",
    "joins",
    "impact sales.orders",
    "audit",
]


def query(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False, color=True)


def answer(line):
    result = query(f"{line} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def sync(home, forge, *options):
    return run_command(home, "sync", forge.name, "--uri", forge.uri, "--no-cognee", *options)


@pytest.fixture
def lake(forge):
    forge.put(
        "sales.customers",
        table([("customer_id", "long"), ("email", "string")], keys=["customer_id"]),
    )
    forge.put("sales.orders", table(ORDERS, partition=[("placed_at", "day")], commits=2))
    forge.put(
        "sales.orders", evolve(forge.get("sales.orders"), fields([*ORDERS, ("note", "string")]))
    )
    forge.put("marts.recent", view("SELECT order_id FROM sales.orders", ORDERS[:1]))
    remember(forge)
    return forge


def test_json_has_the_fields_that_scripts_depend_on(lake):
    assert (
        answer("tables --column email")[0].items()
        >= {"catalog": "lake", "name": "sales.customers", "kind": "table"}.items()
    )
    shown = answer("show sales.orders")
    assert shown["columns"][0].keys() >= {"id", "name", "type", "required", "doc", "personal_data"}
    assert shown["columns"][0]["personal_data"] is None
    assert shown["partitioning"][0].items() >= {"source": "placed_at", "transform": "day"}.items()
    assert answer("find orders")[0].keys() >= {"catalog", "name", "score", "why"}
    change = {
        "table": "sales.orders",
        "kind": "column_added",
        "column": "note",
        "old": None,
        "new": "string",
    }
    assert (
        answer("changes --limit 1")[0].items()
        >= (change | {"at": "2026-01-01T03:00:00Z", "exact": True}).items()
    )
    join = answer("joins sales.orders sales.customers")[0]
    assert (join["from"], join["to"]) == ("sales.orders.customer_id", "sales.customers.customer_id")
    assert (
        answer("commits sales.orders")[0].items()
        >= {"operation": "append", "engine": "spark 3.5.1"}.items()
    )
    assert answer("impact sales.orders --column order_id")[0]["view"] == "marts.recent"
    assert answer("status")[0].items() >= {"tables": 2, "views": 1, "cognee_behind": True}.items()


def test_a_pipe_gets_tabs_and_a_cut_listing_says_so_on_stderr(lake):
    result = query("tables --limit 1")
    assert result.stdout.split("\t")[:2] == ["marts.recent", "view"]
    assert "1 of 3" in result.stderr


def test_diagrams(lake):
    for command in ("joins", "impact sales.orders"):
        assert "flowchart" in query(f"{command} --mermaid").stdout


def test_a_sync_reports_in_words_or_json_and_exits_3_when_done_in_part(lake, home):
    lake.put("sales.broken", table(ORDERS))
    lake.path("sales.broken").unlink()
    lake.drop("marts.recent")
    words = sync(home, lake, "--dry-run")
    assert "1 removed, 1 failed" in words.stdout and "unreadable  sales.broken" in words.stdout
    result = sync(home, lake, "--json")
    report = json.loads(result.stdout)
    assert [report[key] for key in ("added", "updated", "unchanged", "removed")] == [0, 0, 2, 1]
    assert (result.returncode, result.stderr, report["failed"][0]["name"]) == (
        3,
        "",
        "sales.broken",
    )


@pytest.mark.cognee
def test_settings_that_cognee_rejects_leave_the_store_synced(lake, home, tmp_path):
    theirs = {"SYSTEM_ROOT_DIRECTORY": "a/relative/path", "LLM_API_KEY": MARK}
    result = run_command(home, "sync", "--uri", lake.uri, env=theirs, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (3, "")
    assert "Cognee cannot start" in result.stdout and MARK not in result.stdout


def test_forget(lake, home):
    assert json.loads(run_command(home, "forget", "lake", "sales", "--json").stdout)["removed"] == 2


def test_bad_input_gives_one_line_and_changes_nothing(forge, home, tmp_path):
    forge.put("a.t", table(ORDERS))
    with RestServer(tokens={"right"}) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for arguments, cause in [
            (
                ["lake", "--uri", f"http://etl:{MARK}@127.0.0.1:{closed.getsockname()[1]}"],
                "127.0.0.1",
            ),
            (["lake", "--uri", server.uri, "-p", f"token={MARK}"], "401"),
            (["lake", "--uri", f"sqlite:///{tmp_path}/catalgo.db"], "catalgo.db"),
            (["lkae", "--uri", forge.uri], "lake"),
        ]:
            result = run_command(home, "sync", *arguments)
            assert (result.returncode, result.stdout) == (1, "")
            assert len(result.stderr.splitlines()) == 1 and cause in result.stderr
            assert MARK not in result.stderr
    assert sync(home, forge, "--dry-run").returncode == 0
    assert query("tables").exit_code == 0
    assert not home.exists() and not (tmp_path / "catalgo.db").exists()


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("show sales.order", 1, "Did you mean sales.orders"),
        ("tables --namespace sale", 1, "Did you mean sales"),
        ("changes --since lately", 2, "not a date"),
        ("sync --watch often", 2, "not a duration"),
        ("sync -p oops", 2, "KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(lake, line, code, message):
    result = query(line)
    assert (result.exit_code, message in result.stderr) == (code, True)


def test_catalog_text_cannot_drive_a_terminal(forge):
    text = "\x1b]0;title\x07\x1b[2J\r\u202e"
    columns = [(f"order_id{text}", f"long{text}", text)]
    metadata = table(
        columns, properties={"owner": text, "comment": f"orders{text}", text: text}, commits=1
    )
    metadata["snapshots"][0]["summary"]["engine-name"] = text
    forge.put_all(
        [
            ("sales.orders", metadata),
            (("sales", f"v{text}"), view(f"SELECT x FROM sales.orders -- {text}", columns)),
        ]
    )
    remember(forge)
    for line in [*QUERIES, "show sales.v", "impact sales.orders --mermaid"]:
        output = query(line).output
        assert not any(part in output for part in ("\x1b]", "\x1b[2J", "\x07", "\r", "\u202e")), (
            line
        )


def test_planted_secrets_are_in_no_file_and_no_output(forge, home):
    texts = {f"note-{number}": text for number, text in enumerate(SECRET_TEXTS)}
    properties = dict.fromkeys(SECRET_KEYS, MARK) | texts | HARMLESS | {"comment": SECRET_TEXTS[0]}
    columns = [
        ("api_key", "string"),
        *((name.replace("-", "_"), "string", text) for name, text in texts.items()),
    ]
    metadata = table(columns, properties=properties, commits=1)
    metadata["location"] = SECRET_TEXTS[0]
    metadata["schemas"][0]["fields"][0]["write-default"] = MARK
    metadata["snapshots"][0]["summary"] |= {
        "app-name": SECRET_TEXTS[4],
        f"partitions.name={MARK}": "",
    }
    forge.put("sales.orders", metadata)
    forge.put(
        "sales.orders",
        evolve(metadata, fields(columns[:2])) | {"properties": properties | {"token": MARK * 2}},
    )
    forge.put(
        "sales.v", view(f"SELECT api_key FROM sales.orders WHERE api_key = '{MARK}'", columns[:1])
    )
    forge.describe_namespace("sales", token=MARK, comment=SECRET_TEXTS[4])

    synced = sync(home, forge, "-p", f"s3.secret-access-key={MARK}")
    lines = [*QUERIES, "show sales.v", "show sales.orders --as-of 2026-01-01T01:30"]
    outputs = [
        synced.stdout,
        synced.stderr,
        *(query(f"{line} {form}").output for line in lines for form in ("", "--json")),
    ]
    assert synced.returncode == 0
    assert not [text for text in outputs if MARK.lower() in text.lower()]
    assert not [
        p
        for p in home.rglob("*")
        if p.is_file() and MARK.lower().encode() in p.read_bytes().lower()
    ]
    assert answer("show sales.orders")["properties"].items() >= HARMLESS.items()
    assert home.stat().st_mode & 0o077 == (home / "store.db").stat().st_mode & 0o077 == 0


def test_a_name_that_the_locale_cannot_encode_is_escaped(forge, home):
    forge.put("sales.größe", table(ORDERS))
    remember(forge)
    assert run_command(home, "tables", env={"PYTHONIOENCODING": "koi8-r"}).stdout.startswith(
        "sales.gr\\xf6\\xdfe"
    )


def test_version_and_examples():
    assert __version__ in query("--version").stdout
    for name in main.commands:
        assert f"cognee-iceberg {name}" in query(f"{name} --help").stdout.partition("Examples:")[2]


def test_a_query_imports_no_heavy_library(lake, home):
    imported = run_command(
        home, "show", "sales.orders", env={"PYTHONPROFILEIMPORTTIME": "1"}
    ).stderr
    top_level = {line.rpartition("|")[2].strip() for line in imported.splitlines()}
    assert "sqlite3" in top_level
    assert not top_level & {
        "cognee",
        "dlt",
        "mcp",
        "numpy",
        "pyarrow",
        "pyiceberg",
        "rich",
        "sqlglot",
    }


def test_wide_characters_are_aligned():
    assert aligned([("고객", "table"), ("orders", "view")]) == ["고객    table", "orders  view"]


@pytest.mark.parametrize(
    ("redirection", "code", "said"),
    [(">&-", 0, ""), (">/dev/full", 1, "No space left on device\n")],
)
def test_stdout_may_be_closed_or_full(lake, redirection, code, said):
    line = f"{shlex.join(COMMAND)} tables {redirection}"
    done = subprocess.run(["sh", "-c", line], capture_output=True, text=True)
    assert (done.returncode, done.stderr.rpartition("] ")[2]) == (code, said)
    assert "Traceback" not in done.stderr
