"""The parts of dbt's JSON files that we use. The rest, macros above all, is never decoded."""

import json
import re
from collections import Counter
from datetime import datetime
from hashlib import md5
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from cognee_iceberg.errors import InputError
from cognee_iceberg.jobs.files import reading
from cognee_iceberg.text import clipped, plain

MAX_BYTES = 2 << 30
OLDEST_MANIFEST, NEWEST_MANIFEST = 4, 12

_SCHEMA = re.compile(r"/(?P<kind>[a-z-]{1,30})/v(?P<version>\d{1,4})\b")

Meta = dict[str, Any] | None
Tags = list[str] | str | None


class _Part(msgspec.Struct, frozen=True, gc=False):
    """dbt 2 leaves out or nulls many fields that dbt 1 always writes, so few are required."""


class ArtifactHeader(_Part, frozen=True):
    dbt_schema_version: str = ""
    generated_at: datetime | None = None
    invocation_id: str | None = None
    adapter_type: str | None = None
    project_name: str | None = None
    project_id: str | None = None


class Constraint(_Part, frozen=True):
    type: str = ""
    columns: tuple[str, ...] | None = None
    to: str | None = None
    to_columns: tuple[str, ...] | None = None
    expression: str | None = None


class NodeConfig(_Part, frozen=True):
    materialized: str | None = None
    meta: Meta = None
    tags: Tags = None
    group: str | None = None
    where: str | None = None
    fail_calc: str | None = None
    # Adapters and projects may put anything under these keys.
    file_format: Any = None
    table_format: Any = None
    table_type: Any = None
    databricks_tags: Any = None


class DocumentedColumn(_Part, frozen=True):
    description: str | None = None
    meta: Meta = None
    tags: Tags = None
    config: NodeConfig | None = None
    constraints: tuple[Constraint, ...] | None = None
    policy_tags: Any = None
    databricks_tags: Any = None


class GenericTest(_Part, frozen=True):
    name: str = ""
    kwargs: dict[str, Any] = {}


class _DependsOn(_Part, frozen=True):
    nodes: tuple[str, ...] = ()


class _Checksum(_Part, frozen=True):
    checksum: str = ""


class DbtNode(_Part, frozen=True):
    """A model, seed, snapshot, test, source, exposure, metric or group."""

    name: str
    resource_type: str = ""
    package_name: str = ""
    source_name: str | None = None
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    depends_on: _DependsOn = _DependsOn()
    checksum: _Checksum = _Checksum()
    config: NodeConfig = NodeConfig()
    language: str | None = None
    compiled_code: str | None = None
    compiled_sql: str | None = None
    description: str | None = None
    meta: Meta = None
    source_meta: Meta = None
    tags: Tags = None
    group: str | None = None
    owner: Any = None
    columns: dict[str, DocumentedColumn] | None = None
    constraints: tuple[Constraint, ...] | None = None
    primary_key: tuple[str, ...] | None = None
    test_metadata: GenericTest | None = None
    attached_node: str | None = None
    column_name: str | None = None
    type: str | None = None
    url: str | None = None


class DbtManifest(_Part, frozen=True):
    metadata: ArtifactHeader
    nodes: dict[str, DbtNode]
    sources: dict[str, DbtNode] = {}
    exposures: dict[str, DbtNode] | None = None
    groups: dict[str, DbtNode] | None = None
    metrics: dict[str, DbtNode] | None = None
    semantic_models: dict[str, DbtNode] | None = None
    saved_queries: dict[str, DbtNode] | None = None
    functions: dict[str, DbtNode] | None = None

    @property
    def project_name(self) -> str:
        """Before v10 a manifest has only the name's MD5, and not even that without tracking."""
        if self.metadata.project_name:
            return self.metadata.project_name
        packages = Counter(node.package_name for node in self.nodes.values())
        for name in packages:
            if md5(name.encode(), usedforsecurity=False).hexdigest() == self.metadata.project_id:
                return name
        return max(sorted(packages), key=packages.__getitem__, default="") or "project"


class _CataloguedColumn(_Part, frozen=True):
    index: int = 0


class CataloguedTable(_Part, frozen=True):
    columns: dict[str, _CataloguedColumn] = {}


class DbtCatalog(_Part, frozen=True):
    metadata: ArtifactHeader
    nodes: dict[str, CataloguedTable]
    sources: dict[str, CataloguedTable] | None = None


class _Timing(_Part, frozen=True):
    completed_at: datetime | None = None


class _AdapterResponse(_Part, frozen=True):
    query_id: Any = None


class NodeResult(_Part, frozen=True):
    unique_id: str
    status: str
    timing: tuple[_Timing, ...] = ()
    failures: float | None = None
    message: Any = None
    adapter_response: _AdapterResponse | None = None


class _Arguments(_Part, frozen=True):
    which: str | None = None
    empty: bool | None = None


class RunResults(_Part, frozen=True):
    metadata: ArtifactHeader
    results: tuple[NodeResult, ...]
    args: _Arguments = _Arguments()


class _AnyArtifact(_Part, frozen=True):
    metadata: ArtifactHeader


class ArtifactFiles(NamedTuple):
    manifest: Path
    catalog: Path | None
    results: Path | None


class Artifacts(NamedTuple):
    manifest: DbtManifest
    catalog: DbtCatalog | None = None
    results: RunResults | None = None


_Artifact = TypeVar("_Artifact", bound=_Part)


def find_artifacts(path: Path) -> ArtifactFiles:
    """`path` is the manifest, the folder that holds it, or the project's folder."""
    manifest = path
    if path.is_dir():
        places = (path / "target/manifest.json", path / "manifest.json")
        manifest = next((place for place in places if place.exists()), path)
    if manifest.is_dir():
        raise InputError(
            f"There is no manifest.json in {path} or in its target folder. "
            "Run `dbt docs generate`, or give the manifest's own path."
        )
    beside = (manifest.with_name(name) for name in ("catalog.json", "run_results.json"))
    return ArtifactFiles(manifest, *(file if file.exists() else None for file in beside))


def read_artifacts(files: ArtifactFiles) -> Artifacts:
    return Artifacts(
        _read(files.manifest, DbtManifest, "manifest"),
        _read(files.catalog, DbtCatalog, "catalog") if files.catalog else None,
        _read(files.results, RunResults, "run-results") if files.results else None,
    )


def _read(path: Path, shape: type[_Artifact], kind: str) -> _Artifact:
    try:
        with reading(path, MAX_BYTES):
            data = path.read_bytes()
            if (encoding := json.detect_encoding(data)) != "utf-8":
                data = data.decode(encoding).encode()
            # That it is another of dbt's files, or too old, says more than the field that it lacks.
            _check(path, _decode(data, _AnyArtifact).metadata, kind)
            return _decode(data, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a dbt {kind} file: {_brief(error)}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid JSON: {_brief(error)}. If dbt was writing it, import it again."
        ) from None


def _decode(data: bytes, shape: type[_Artifact]) -> _Artifact:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.DecodeError:
        # dbt writes with Python's encoder, which allows these. JSON and msgspec do not.
        if not re.search(rb"[:,\[] ?(?:NaN|-?Infinity)\b", data):
            raise
        return msgspec.convert(json.loads(data, parse_constant=lambda _: None), shape)


def _check(path: Path, header: ArtifactHeader, kind: str) -> None:
    found = _SCHEMA.search(header.dbt_schema_version)
    if not found:
        raise InputError(f"{path} is not a dbt {kind} file: it has no dbt_schema_version.")
    if found["kind"] != kind:
        raise InputError(f"{path} is dbt's {found['kind']} file, where its {kind} is needed.")
    if kind == "manifest" and not OLDEST_MANIFEST <= int(found["version"]) <= NEWEST_MANIFEST:
        raise InputError(
            f"{path} is a manifest v{found['version']}. "
            f"Versions {OLDEST_MANIFEST} (dbt 1.0) to {NEWEST_MANIFEST} can be imported."
        )


def _brief(error: Exception) -> str:
    return clipped(plain(str(error)), 200)
