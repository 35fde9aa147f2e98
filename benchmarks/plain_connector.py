"""The connector that one would write first: a Markdown document a table, through dlt and `cognify`.

    python -m benchmarks.plain_connector FOLDER CATALOG URI [--question TEXT]

It syncs a SQL catalog into a Cognee in FOLDER, or times the retrieval for a question, and prints
one line of JSON. Its LLM answers at once and its embedder is quantised, so a real one is slower.
"""

import argparse
import asyncio
import json
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.processes import OFFLINE

DATASET = "lake"
MODEL, DIMENSIONS = "Xenova/all-MiniLM-L6-v2", 384

_SECRET = re.compile("token|password|secret", re.IGNORECASE)
_TITLE = re.compile(r"Iceberg table ([\w.]+)")
# For each kind of line in a document: the type of its entity, its description and its edge.
_ENTITIES = {
    r"\| \d+ \| (?P<name>\w+) \| (?P<type>[^|]+) \| \w+ \| (?P<doc>[^|]*?)\s*\|": (
        "Column",
        "Column of type {type}. {doc}",
        "has_column",
    ),
    r"^- \w+: (?P<transform>[\w\[\]]+)\((?P<name>\w+)\)": (
        "Column",
        "Partition source, {transform}",
        "partitioned_by",
    ),
    r"^- (?P<name>snapshot \d+) at \S+ (?P<operation>\w+)": (
        "Snapshot",
        "{operation} commit",
        "has_snapshot",
    ),
    r"^- owner = (?P<name>\S+)": ("Team", "Owning team", "owned_by"),
}


def document(table) -> str:
    sections = {
        "Columns": _columns(table),
        "Partition spec": _partition_fields(table),
        "Snapshots": _snapshots(table),
        "Properties": _properties(table),
    }
    return "\n\n".join("\n".join([f"## {title}", *lines]) for title, lines in sections.items())


def _columns(table) -> Iterator[str]:
    yield "| ID | Name | Type | Required | Doc |"
    yield "|---" * 5 + "|"
    for field in table.schema().fields:
        cells = field.field_id, field.name, field.field_type, field.required, field.doc or ""
        yield f"| {' | '.join(map(str, cells))} |"


def _partition_fields(table) -> Iterator[str]:
    for field in table.spec().fields:
        column = table.schema().find_column_name(field.source_id)
        yield f"- {field.name}: {field.transform}({column})"


def _snapshots(table) -> Iterator[str]:
    for snapshot in table.snapshots():
        time = datetime.fromtimestamp(snapshot.timestamp_ms // 1000, UTC).isoformat()
        operation, rows = snapshot.summary.operation.value, snapshot.summary["added-records"]
        yield f"- snapshot {snapshot.snapshot_id} at {time} {operation}, {rows} rows"


def _properties(table) -> Iterator[str]:
    for key in sorted(table.properties):
        yield f"- {key} = {'***' if _SECRET.search(key) else table.properties[key]}"


def documents(name: str, uri: str) -> Iterator[dict[str, str]]:
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog(name, uri=uri)
    for namespace in catalog.list_namespaces():
        for table in map(catalog.load_table, catalog.list_tables(namespace)):
            dotted = ".".join(table.name())
            yield {"id": dotted, "title": f"Iceberg table {dotted}", "content": document(table)}


def source(name: str, uri: str):
    """A dlt source that Cognee takes as documents. Each run replaces all of them."""
    import dlt
    from cognee.tasks.ingestion.dlt_utils import DOCUMENT_SOURCE_ATTR

    @dlt.source
    def iceberg():
        rows = documents(name, uri)
        return dlt.resource(
            rows, name="iceberg_tables", primary_key="id", write_disposition="replace"
        )

    made = iceberg()
    setattr(made, DOCUMENT_SOURCE_ATTR, "iceberg")
    return made


def extract(chunk: str) -> dict:
    """The stand-in LLM's graph of a chunk. It has edges only if the chunk names its table."""
    nodes, edges = {}, []

    def entity(name: str, kind: str, description: str) -> None:
        nodes.setdefault(name, {"id": name, "name": name, "type": kind, "description": description})

    if title := _TITLE.search(chunk):
        entity(title[1], "Table", title[0])
    for pattern, (kind, description, edge) in _ENTITIES.items():
        for line in re.finditer(pattern, chunk, re.MULTILINE):
            entity(line["name"], kind, description.format_map(line.groupdict()))
            if title:
                edges.append(_edge(title[1], edge, line["name"]))
    return {"nodes": list(nodes.values()), "edges": edges}


def _edge(table: str, relationship: str, target: str) -> dict[str, str]:
    return {
        "source_node_id": table,
        "target_node_id": target,
        "relationship_name": relationship,
        "description": f"{table} {relationship.replace('_', ' ')} {target}.",
    }


def cognee_settings(folder: Path) -> dict[str, str]:
    """Cognee's defaults, but for where it keeps its files, its embedder and its calls home."""
    tokenizers = Path(find_spec("litellm").origin).with_name("litellm_core_utils") / "tokenizers"
    roots = {f"{part.upper()}_ROOT_DIRECTORY": part for part in ("system", "data", "cache")}
    parts = roots | {"COGNEE_LOGS_DIR": "logs", "DLT_DATA_DIR": "dlt"}
    return {
        **{name: str(folder / part) for name, part in parts.items()},
        **OFFLINE,
        "EMBEDDING_PROVIDER": "fastembed",
        "EMBEDDING_MODEL": MODEL,
        "EMBEDDING_DIMENSIONS": str(DIMENSIONS),
        "GLINER_AUTO_INSTALL": "false",
        "LOG_LEVEL": "ERROR",
        "TIKTOKEN_CACHE_DIR": str(tokenizers),
    }


def add_model_to_fastembed() -> None:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    files = {"sources": ModelSource(hf=MODEL), "model_file": "onnx/model_quantized.onnx"}
    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, normalization=True, dim=DIMENSIONS, **files
    )


async def sync(name: str, uri: str) -> None:
    import cognee

    await cognee.add(source(name, uri), dataset_name=DATASET, write_disposition="replace")
    await cognee.cognify(datasets=[DATASET])


async def time_retrieval(question: str) -> dict[str, float]:
    import cognee

    async def seconds() -> float:
        start = perf_counter()
        await cognee.search(
            question, cognee.SearchType.GRAPH_COMPLETION, datasets=[DATASET], only_context=True
        )
        return perf_counter() - start

    return {"cold_s": await seconds(), "warm_s": median([await seconds() for _ in range(5)])}


def main() -> None:
    # Cognee's database workers import this module again, and should not pay for the stand-in.
    from tests.support.llm import StandInLLM

    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("catalog")
    parser.add_argument("uri")
    parser.add_argument("--question")
    options = parser.parse_args()
    with StandInLLM(extract) as llm:
        os.environ.update(cognee_settings(options.folder.resolve()) | llm.environment)
        add_model_to_fastembed()
        if options.question:
            print(json.dumps(asyncio.run(time_retrieval(options.question))))
        else:
            asyncio.run(sync(options.catalog, options.uri))
            characters = sum(len(call.system) + len(call.user) for call in llm.calls)
            print(json.dumps({"llm_calls": len(llm.calls), "prompt_characters": characters}))


if __name__ == "__main__":
    main()
