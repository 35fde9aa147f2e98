"""The command line syncs a real catalog, and a Cognee that knows nothing of us reads it."""

import re
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.transforms import BucketTransform, DayTransform
from pyiceberg.types import StringType

from tests.support import processes, stock_reader
from tests.support.cognee_env import cognee_env, plain_env
from tests.support.llm import ANSWER, StandInLLM

pytestmark = pytest.mark.cognee

HEADLINE = (
    "Which tables hold customer transactions, how are they partitioned, "
    "and what schema migrations happened in the last release?"
)
PROGRESS = re.compile(r"(\w+ing(: \d+ of \d+)?\n)*")
SECRETS = {
    "s3.secret-access-key": "planted-by-key-1",
    "source.url": "jdbc:postgresql://loader:planted-in-url-2@db.example/pay",
    "callback": "https://files.example/x?sig=planted-signature-3",
}


@pytest.fixture
def sqlite(tmp_path):
    return {
        "uri": f"sqlite:///{tmp_path / 'catalog.db'}",
        "warehouse": f"file://{tmp_path / 'lake'}",
    }


@pytest.fixture
def embedded():
    return {}


@pytest.fixture
def pgvector(postgres_url, tmp_path):
    """A host's Cognee with all three of its databases on PostgreSQL."""
    url = urlsplit(postgres_url)
    server = {
        "HOST": url.hostname,
        "PORT": str(url.port),
        "NAME": url.path[1:],
        "USERNAME": url.username,
        "PASSWORD": url.password,
    }
    providers = {"DB": "postgres", "VECTOR_DB": "pgvector", "GRAPH_DATABASE": "postgres"}
    settings = {
        f"{prefix}_{name}": value
        for prefix, provider in providers.items()
        for name, value in {**server, "PROVIDER": provider}.items()
    }
    host = cognee_env(tmp_path / "host", settings)
    del host["COGNEE_ICEBERG_HOME"]
    return host


def build(catalog, folder):
    # SeaweedFS refuses pyarrow's uploads. It writes the metadata, which is all that a sync reads.
    files = {"write.data.path": f"file://{folder}", "write.metadata.path": f"file://{folder}"}
    catalog.create_namespace("finance")
    row = {"txn_id": [1], "customer_id": [7], "amt": [9.5], "legacy_code": ["x"]}
    rows = pa.table({**row, "paid_at": [datetime(2026, 1, 1, tzinfo=UTC)]})
    about = {"comment": "One row per customer transaction", "primary-key": "txn_id", **SECRETS}
    transactions = catalog.create_table(
        "finance.transactions", rows.schema, properties=about | files
    )
    transactions.update_spec().add_field("paid_at", DayTransform()).commit()
    transactions.append(rows)
    catalog.create_table("finance.temp_payroll", pa.schema({"yearly_salary": pa.float64()}))
    for name in ("weather", "sensors", "trucks", "recipes", "tickets", "parts", "films", "rivers"):
        catalog.create_table(f"finance.{name}", pa.schema({f"{name}_note": pa.string()}))


def release(catalog):
    """Alter one table and drop another. Returns the latest snapshot's id."""
    transactions = catalog.load_table("finance.transactions")
    with transactions.update_schema() as migration:
        migration.rename_column("amt", "gross_amount")
        migration.delete_column("legacy_code")
        migration.add_column("currency", StringType(), "ISO 4217 code")
    transactions.update_spec().add_field("customer_id", BucketTransform(4)).commit()
    transactions.append(transactions.scan().to_arrow())
    catalog.drop_table("finance.temp_payroll")
    return transactions.current_snapshot().snapshot_id


@pytest.mark.parametrize(
    ("lake", "cognee"),
    [
        ("sqlite", "embedded"),
        pytest.param("seaweed", "embedded", marks=pytest.mark.server),
        pytest.param("sqlite", "pgvector", marks=pytest.mark.server),
    ],
)
def test_sync_alter_drop_sync(lake, cognee, request, command, home, tmp_path):
    properties, host = request.getfixturevalue(lake), request.getfixturevalue(cognee)
    catalog = load_catalog("lake", **properties)
    sync = ["sync", "lake", *(f"-p{key}={value}" for key, value in properties.items())]
    build(catalog, tmp_path / "files")
    fresh = (lake, cognee) == ("sqlite", "embedded")
    first, logs = command(*sync, env=host, fresh=fresh)
    assert first["added"] == 10
    assert PROGRESS.fullmatch(logs)

    latest = release(catalog)
    second, logs = command(*sync, env=host)
    assert (second["updated"], second["removed"]) == (1, 1)
    assert PROGRESS.fullmatch(logs)
    assert second["cognee"]["removed"] > 0

    printed, _ = command("env", env=host)
    passwords = {name: value for name, value in host.items() if name.endswith("_PASSWORD")}
    assert not passwords.keys() & printed.keys()
    client = plain_env({**printed, **passwords, "HF_HUB_OFFLINE": "1"})
    questions = HEADLINE, "yearly salaries on the payroll"
    seen = stock_reader.read(client, "lakehouse", questions, fresh=fresh)

    for context in (seen.search[HEADLINE], seen.recall[HEADLINE]):
        assert "Iceberg table finance.transactions in catalog lake" in context
        assert "gross_amount (double)" in context
        assert "currency (string): ISO 4217 code" in context
        assert "partitioned by day(paid_at), bucket[4](customer_id)" in context
        assert "column amt renamed to gross_amount" in context
        assert f"Latest commit {latest}" in context
        assert "primary-key = txn_id" in context
    assert "finance.transactions.legacy_code" not in seen.named("IcebergColumn")
    for ghost in ("temp_payroll", "yearly_salary"):
        assert not seen.mentions(ghost)
        assert ghost not in str([*seen.search.values(), *seen.recall.values()])
    written = [file for root in (home, tmp_path / "host") for file in root.rglob("*")]
    assert not [file for file in written if file.is_file() and b"planted-" in file.read_bytes()]
    assert not seen.mentions("planted-")


def test_a_plain_recall_reaches_the_llm_with_the_tables_facts(shop, command):
    command("sync", "lake", "--uri", shop.uri)
    printed, _ = command("env")
    agent = "import asyncio, cognee; print(asyncio.run(cognee.recall('How are orders laid out?')))"

    with StandInLLM() as llm:
        client = plain_env({**printed, **llm.environment, "HF_HUB_OFFLINE": "1"})
        done = processes.forked("-c", agent, env=client)

    assert done.returncode == 0 and ANSWER in done.stdout, done.stderr
    assert any("sales.orders" in call.user and "day(placed_at)" in call.user for call in llm.calls)
