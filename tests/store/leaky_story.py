"""A catalog that the rules of 0.1.0 masked badly, both too little and too much.

`python -m tests.store.leaky_story`, with 0.1.0 installed, writes the home that it leaves.
"""

import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.forge import evolve, fields, table, view
from tests.support.rest_server import RestServer, error
from tests.support.stories import run_command

FIXTURE = Path(__file__).with_name("leaky-0.1.0.tar.xz")
LEAK = "zq9planted7x"
"""In lower case and unstemmed, as the search index would hold it."""

DECRYPT = f"SELECT aes_decrypt(unbase64(ssn), unbase64('{LEAK}')) AS ssn FROM leaky.read"
LINK = "SELECT 'https://x.example/?token=' || ssn AS url FROM leaky.read"


def leaky(seed):
    """The secret stands in the table as it is, and in its history."""
    columns = [("ssn", "string", f"API key: {LEAK}"), ("hmac_key", "string"), ("salt", "string")]
    properties = {
        "comment": f"**Password**: {LEAK}",
        "hmac_key": LEAK,
        "last_run": f"1 salt={LEAK}",
    }
    metadata = table(columns, properties=properties, commits=1, seed=seed)
    metadata["location"] = f"s3://lake/t?key={LEAK}"
    metadata["snapshots"][0]["summary"]["app-name"] = f"load --hmac-key {LEAK}"
    metadata["schemas"][0]["fields"][2]["write-default"] = LEAK
    later = fields(columns)
    later[1] |= {"write-default": LEAK, "initial-default": LEAK, "doc": f"Secret Key: {LEAK}"}
    return evolve(metadata, later)


def spoiled(owner, seed):
    columns = [("selector", "string", "Signature: 4-byte selector")]
    return table(columns, properties={"owner": owner, "max_tokens": "4096"}, seed=seed)


def serve(server):
    for seed, name in enumerate(("read", "unverified", "excluded")):
        server.put(f"leaky.{name}", leaky(seed))
    server.namespaces["leaky",] |= {"comment": f"API key: {LEAK}", "aes_key": LEAK}
    server.put("spoiled.janes", spoiled("user:jane2@acme.example", 3))
    server.put("spoiled.kims", spoiled("user:kim99@acme.example", 4))
    for name, sql, column in (("leaky.plain", DECRYPT, "ssn"), ("spoiled.links", LINK, "url")):
        uuid = f"00000000-0000-4000-8000-{len(name):012}"
        server.put(name, view(sql, [(column, "string")]) | {"view-uuid": uuid})


def break_one(server):
    server.fail("tables/unverified", error(400, message=f"Rejected API key: {LEAK}"))


if __name__ == "__main__":
    with TemporaryDirectory() as folder, RestServer() as server:
        serve(server)
        run_command(folder, "sync", "lake", "--uri", server.uri, check=True)
        break_one(server)
        run_command(folder, "sync", "lake", "--uri", server.uri)
        with tarfile.open(FIXTURE, "w:xz") as archive:
            archive.add(folder, ".", filter=lambda entry: None if "models" in entry.name else entry)
