"""The catalog that each stored format's fixture was synced from.

`python -m tests.store.story N` writes the fixture of format N with the installed version.
"""

import json
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from cognee_iceberg import Lakehouse
from tests.support.forge import append, evolve, fields, table, view
from tests.support.rest_server import RestServer
from tests.support.stories import everything, run_command

SCRUBBED = "correct-horse-battery"
"""It stands in comments, a property and a view's SQL at release 1, and nowhere afterwards."""

CUSTOMERS = [("customer_id", "long", "Key"), ("contact", [("email", "string")])]
ORDERS = [("order_id", "long"), ("customer_id", "long"), ("at", "timestamp")]
JOINED = (
    "SELECT o.order_id, c.contact.email FROM sales.orders o"
    " JOIN crm.customers c ON o.customer_id = c.customer_id JOIN other.system.codes USING (code)"
)


def serve(server, release):
    about = {"owner": "ops", "comment": f"Log in with {SCRUBBED}", "note": SCRUBBED}
    first = [("order_id", "long", f"Ask for {SCRUBBED}"), *ORDERS[1:]]
    orders = table(first, partition=[("at", "day")], properties=about, commits=1, seed=1)
    orders["refs"]["v1"] = {"snapshot-id": orders["current-snapshot-id"], "type": "tag"}
    customers = table(CUSTOMERS, keys=["customer_id"], seed=2)
    recent = view(f"SELECT order_id FROM sales.orders WHERE '{SCRUBBED}' > ''", ORDERS[:1])
    tables = {
        "sales.customers": customers,
        "sales.scratch": table(ORDERS, seed=3),
        "sales.nightly": table(ORDERS[:1], seed=4),
        "marts.stale": view("SELECT at FROM sales.scratch", ORDERS[2:]),
    }
    if release == 2:
        append(evolve(orders, fields([*ORDERS, ("note", "string")])))
        orders["properties"] = {"owner": "ops", "comment": "One row an order", "note": "none"}
        recent = view(JOINED, [("order_id", "long"), ("email", "string")])
        tables["crm.customers"] = tables.pop("sales.customers")
        tables["sales.nightly"] = table(ORDERS[:1], seed=5)
        del tables["sales.scratch"]
        server.drop("sales.customers")
        server.drop("sales.scratch")
    tables |= {"sales.orders": orders, "marts.recent": recent}
    for name, metadata in tables.items():
        if "view-uuid" in metadata:
            metadata["view-uuid"] = f"00000000-0000-4000-8000-{len(name):012}"
        server.put(name, metadata)


def annotate(lake):
    """Between the releases, so that a rename, a rebuild and a drop each come after one."""
    lake.annotate("sales.customers", column="customer_id", note="Never reused", author="ada")
    lake.annotate("sales.nightly", owner="finance", replaced_by="sales.customers", author="ada")
    lake.annotate("sales.scratch", note="Safe to drop", author="agent:coder@ada")


def write(format_):
    fixture = Path(__file__).with_name(f"format-{format_}")
    with TemporaryDirectory() as folder, RestServer() as server:
        for release in (1, 2):
            serve(server, release)
            run_command(folder, "sync", "lake", "--uri", server.uri, check=True)
            if release == 1 and int(format_) > 1:
                annotate(Lakehouse(folder))
        answers = json.dumps(everything(Lakehouse(folder)), indent=1)
        fixture.with_suffix(".json").write_text(answers + "\n")
        with tarfile.open(fixture.with_suffix(".tar.xz"), "w:xz") as archive:
            # The embedding model is left out. A sync copies it in again.
            archive.add(folder, ".", filter=lambda entry: None if "models" in entry.name else entry)


if __name__ == "__main__":
    write(sys.argv[1])
