"""Events as the specification lays them out, and the files that hold them.

What is not named here is skipped unread. Producers differ on whether a part is absent or null.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field

from cognee_iceberg.errors import InputError
from cognee_iceberg.jobs.files import reading
from cognee_iceberg.metadata.masking import mask_error
from cognee_iceberg.text import clipped

MAX_BYTES = 256 << 20
"""Of one line, or of a file that is a single JSON document."""

SUFFIXES = (".json", ".jsonl", ".ndjson")


class EventPart(msgspec.Struct, rename="camel", frozen=True, gc=False):
    pass


class DatasetName(EventPart, frozen=True):
    namespace: str = ""
    name: str = ""
    type: str | None = None


class Symlinks(EventPart, frozen=True):
    identifiers: tuple[DatasetName, ...] | None = None


class Transformation(EventPart, frozen=True):
    type: str | None = None
    subtype: str | None = None
    masking: bool | None = None


class InputField(EventPart, frozen=True):
    namespace: str
    name: str
    field: str
    transformations: tuple[Transformation, ...] | None = None


class OutputField(EventPart, frozen=True):
    input_fields: tuple[InputField, ...] | None = None
    transformation_type: str | None = None
    """Older producers give `IDENTITY` or `MASKED` here, for all the inputs at once."""


class ColumnLineage(EventPart, frozen=True):
    fields: dict[str, OutputField] | None = None
    dataset: tuple[InputField, ...] | None = None


class CatalogFacet(EventPart, frozen=True):
    framework: str | None = None
    metadata_uri: str | None = None
    warehouse_uri: str | None = None


class StorageFacet(EventPart, frozen=True):
    storage_layer: str | None = None


class VersionFacet(EventPart, frozen=True):
    dataset_version: str | int | None = None


class LifecycleFacet(EventPart, frozen=True):
    lifecycle_state_change: str | None = None
    previous_identifier: DatasetName | None = None


class DatasetFacets(EventPart, frozen=True):
    symlinks: Symlinks | None = None
    catalog: CatalogFacet | None = None
    storage: StorageFacet | None = None
    version: VersionFacet | None = None
    column_lineage: ColumnLineage | None = None
    lifecycle_state_change: LifecycleFacet | None = None
    dbt_model: Any = field(default=None, name="dbt_model")


class OutputFacets(EventPart, frozen=True):
    iceberg_commit_report: Any = None


class EventDataset(EventPart, frozen=True):
    namespace: str
    name: str
    facets: DatasetFacets | None = None
    output_facets: OutputFacets | None = None


class SqlFacet(EventPart, frozen=True):
    query: str | None = None
    dialect: str | None = None


class JobType(EventPart, frozen=True):
    processing_type: str | None = None
    integration: str | None = None


class JobFacets(EventPart, frozen=True):
    sql: SqlFacet | None = None
    job_type: JobType | None = None


class EventJob(EventPart, frozen=True):
    namespace: str
    name: str
    facets: JobFacets | None = None


class TaskFacet(EventPart, frozen=True):
    task_instance: Any = None


class RunFacets(EventPart, frozen=True):
    """Few of these have a schema that their producers keep to, so they are read with `text_at`."""

    parent: Any = None
    error_message: Any = None
    external_query: Any = None
    airflow: TaskFacet | None = None
    flink_job: Any = field(default=None, name="flink_job")
    spark_application: Any = field(default=None, name="spark_applicationDetails")
    spark_exception: Any = field(default=None, name="spark.exception")


class EventRun(EventPart, frozen=True):
    run_id: str
    facets: RunFacets | None = None


class LineageEvent(EventPart, frozen=True):
    """A run event has a `run` and a `job`, a job event only a `job`, a dataset event neither."""

    event_time: str
    event_type: str | None = None
    producer: str | None = None
    run: EventRun | None = None
    job: EventJob | None = None
    inputs: tuple[EventDataset, ...] | None = None
    outputs: tuple[EventDataset, ...] | None = None
    dataset: EventDataset | None = None


def text_at(facet: object, *path: str) -> str:
    """Empty if the facet has no text or number there."""
    for key in path:
        facet = facet.get(key) if isinstance(facet, dict) else None
    return str(facet) if isinstance(facet, str | int) else ""


def time_of(event: LineageEvent) -> datetime:
    at = datetime.fromisoformat(event.event_time)
    return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


def read_file(path: Path) -> Iterator[LineageEvent]:
    """JSON Lines are read a line at a time. Anything else is one event or one array of them."""
    with reading(path), path.open("rb") as file:
        lines = enumerate(iter(partial(file.readline, MAX_BYTES + 1), b""), 1)
        texts = ((n, line.removeprefix(codecs.BOM_UTF8)) for n, line in lines if not line.isspace())
        number, first = next(texts, (0, b""))
        if not first:
            raise InputError(f"{path} is empty.")
        is_lines = path.suffix.lower() in (".jsonl", ".ndjson") and first.strip() not in (
            b"[",
            b"{",
        )
        if not is_lines and not _is_whole(first):
            first += file.read(MAX_BYTES)
        for line, text in chain([(number, first)], texts):
            try:
                yield from _decode(text)
            except _UNREADABLE as error:
                raise _explain(f"{path}, line {line + _lines_before(error, text)}", error) from None


def read_payloads(payloads: Iterable[object]) -> Iterator[LineageEvent]:
    """From what a JSON decoder gave, with the checks that a file gets."""
    for number, payload in enumerate(payloads, 1):
        try:
            yield from _decode(msgspec.json.encode(payload))
        except (*_UNREADABLE, TypeError) as error:
            raise _explain(f"Event {number}", error) from None


_UNREADABLE = (msgspec.MsgspecError, ValueError, RecursionError)
_decode_events = msgspec.json.Decoder(LineageEvent | list[LineageEvent]).decode


def _decode(text: bytes) -> list[LineageEvent]:
    if len(text) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB; use JSON Lines")
    decoded = _decode_events(text)
    events = decoded if isinstance(decoded, list) else [decoded]
    for event in events:
        if not (event.job or (event.dataset and not event.run)):
            raise ValueError("it has no `job`")
        try:
            time_of(event)
        except (ValueError, OverflowError):
            raise ValueError("its `eventTime` is not an ISO 8601 time") from None
    return events


def _is_whole(line: bytes) -> bool:
    with suppress(*_UNREADABLE):
        return bool(msgspec.json.decode(line, type=msgspec.Raw))
    return False


def _lines_before(error: Exception, text: bytes) -> int:
    text = text.rstrip()
    if found := re.search(r"\(byte (\d+)\)$", str(error)):
        return text.count(b"\n", 0, int(found[1]))
    return text.count(b"\n") if "truncated" in str(error) else 0


def _explain(where: str, error: Exception) -> InputError:
    if isinstance(error, RecursionError):
        cause = "its JSON nests too deeply"
    elif isinstance(error, UnicodeError):
        cause = "it is not UTF-8 text"
    else:
        cause = clipped(mask_error(error), 300)
    return InputError(f"{where}: not an OpenLineage event: {cause}. Nothing was imported.")
