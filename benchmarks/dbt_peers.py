"""Traces every column of a dbt project with a peer, and writes the edges as JSON.

    PYTHON dbt_peers.py sqlglot|colibri TARGET OUT

It runs in the peers' own environment. dbt-colibri is called as a library: its command would also
write a web page, and ask PyPI for a newer version.
"""

import json
import sys
from pathlib import Path


def with_sqlglot(target):
    from sqlglot import exp
    from sqlglot.lineage import lineage
    from sqlglot.schema import MappingSchema

    manifest = json.loads((target / "manifest.json").read_bytes())
    catalog = json.loads((target / "catalog.json").read_bytes())
    dialect, tables = manifest["metadata"]["adapter_type"], {}
    for entry in (catalog["nodes"] | catalog["sources"]).values():
        database, namespace, name = (entry["metadata"][k] for k in ("database", "schema", "name"))
        columns = {column: about["type"] for column, about in entry["columns"].items()}
        tables.setdefault(database, {}).setdefault(namespace, {})[name] = columns
    schema = MappingSchema(tables, dialect=dialect)
    for id in catalog["nodes"]:
        node = manifest["nodes"][id]
        # All columns in one call, with no trimmed copies of the query, is its fastest way.
        found = lineage(
            None, node["compiled_code"], schema, dialect=dialect, trim_selects=False, copy=False
        )
        for column, root in found.items():
            for leaf in root.walk():
                if isinstance(leaf.expression, exp.Table):
                    origin = leaf.name.rpartition(".")[2].strip('"')
                    yield node["name"], column, leaf.expression.name, origin


def with_colibri(target):
    from dbt_colibri.lineage_extractor.extractor import DbtColumnLineageExtractor

    extractor = DbtColumnLineageExtractor(target / "manifest.json", target / "catalog.json")
    for id, columns in extractor.extract_project_lineage()["lineage"]["parents"].items():
        for column, origins in columns.items():
            for origin in origins if not column.startswith("__colibri") else ():
                table = origin["dbt_node"].rpartition(".")[2]
                yield id.rpartition(".")[2], column, table, origin["column"]


if __name__ == "__main__":
    peer, target, out = sys.argv[1:]
    edges = {"sqlglot": with_sqlglot, "colibri": with_colibri}[peer](Path(target))
    Path(out).write_text(json.dumps(sorted(set(edges))))
