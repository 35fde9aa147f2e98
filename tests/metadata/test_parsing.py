import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata import wire
from cognee_iceberg.metadata.history import trace
from cognee_iceberg.metadata.parse import parse
from cognee_iceberg.model import dotted, fingerprint, split
from cognee_iceberg.model.times import now
from tests.support import forge


def read(metadata):
    content = metadata if isinstance(metadata, bytes) else json.dumps(metadata).encode()
    return parse(content, "lake", ("a", "t"))


def nested(levels):
    kind = "int"
    for level in range(levels):
        kind = {"type": "struct", "fields": [{"id": 10 + level, "name": "n", "type": kind}]}
    return forge.table([("top", kind)])


@pytest.mark.parametrize(
    "kind", ["variant", "geometry(srid:4326)", "unknown", "decimal( 9 , 2 )", "hologram(3)"]
)
def test_a_type_is_shown_as_written(kind):
    assert read(forge.table([("c", kind)])).table.columns[0].type == kind


def test_a_structured_type_from_the_future_is_shown_as_written():
    [column] = read(forge.table([("c", {"type": "vector", "size": 3})])).table.columns
    assert column.type == '{"type":"vector","size":3}'


def test_nested_fields_are_columns_with_dotted_paths():
    phone = {"type": "struct", "fields": [{"id": 12, "name": "a.b", "type": "string"}]}
    phones = {"type": "list", "element-id": 11, "element": phone, "element-required": True}
    by_kind = {"type": "map", "key-id": 9, "key": "string", "value-id": 10, "value": phones}
    columns = read(forge.table([("m", by_kind)])).table.columns
    assert [(c.id, c.name, c.type, c.required) for c in columns] == [
        (1, "m", "map<string, list<struct>>", False),
        (9, "m.key", "string", True),
        (10, "m.value", "list<struct>", False),
        (11, "m.value.element", "struct", True),
        (12, "m.value.element.`a.b`", "string", False),
    ]


@pytest.mark.parametrize(
    "transform",
    ["identity", "bucket[8]", "truncate[4]", "year", "month", "day", "hour", "void", "bucketV2[8]"],
)
def test_a_transform_is_shown_as_written(transform):
    [field] = read(forge.table([("c", "long")], partition=[("c", transform)])).table.partitioning
    assert (field.source, field.transform) == ("c", transform)


def test_partitions_name_nested_dropped_and_several_sources():
    metadata = forge.table([("geo", [("lat", "double")]), ("old", "int"), ("id", "long")])
    forge.evolve(metadata, [f for f in metadata["schemas"][0]["fields"] if f["name"] != "old"])
    metadata["partition-specs"][0]["fields"] = [
        {"name": "a", "transform": "identity", "source-id": 2},
        {"name": "b", "transform": "void", "source-id": 3},
        {"name": "c", "transform": "zorder", "source-ids": [2, 4]},
    ]
    partitioning = read(metadata).table.partitioning
    assert list(map(str, partitioning)) == ["identity(geo.lat)", "void(old)", "zorder(geo.lat, id)"]


def test_format_1_needs_no_lists_ids_uuid_or_manifest_list():
    metadata = {
        "format-version": 1,
        "last-updated-ms": 5,
        "schema": {"fields": forge.fields([("day", "date")])},
        "partition-spec": [{"name": "day", "transform": "identity", "source-id": 1}],
        "current-snapshot-id": 7,
        "snapshots": [{"snapshot-id": 7, "timestamp-ms": 5, "manifests": ["m.avro"]}],
        "statistics": [{"blob-metadata": [{"type": "a-vendor-blob"}]}],
    }
    parsed = read(gzip.compress(json.dumps(metadata).encode()))
    assert parsed.table.uuid is None
    assert list(map(str, parsed.table.partitioning)) == ["identity(day)"]
    latest = parsed.activity.latest
    assert (latest.id, latest.operation, latest.total_records, latest.exact_rows) == (
        "7",
        None,
        None,
        None,
    )


def test_records_are_not_rows_once_there_are_delete_files():
    metadata = forge.table([("c", "int")], commits=1)
    assert read(metadata).activity.latest.exact_rows == 1000
    metadata["snapshots"][0]["summary"]["total-delete-files"] = "1"
    assert read(metadata).activity.latest.exact_rows is None


def test_row_values_in_a_summary_are_not_kept():
    metadata = forge.table([("c", "string")], commits=1)
    metadata["snapshots"][0]["summary"]["partitions.c=a-row-value"] = "added-records=1"
    assert "a-row-value" not in repr(read(metadata).activity)


def test_a_hundred_levels_of_nesting_load_and_far_more_are_refused():
    assert len(read(nested(100)).table.columns) == 101
    with pytest.raises(UnreadableError, match="limit of 128 levels"):
        read(nested(130))
    with pytest.raises(UnreadableError, match="deeper than the limit"):
        read(b'{"format-version": 2, "x": ' + b"[" * 1_000_000)


def test_metadata_past_the_size_limit_is_refused_however_well_it_compresses(monkeypatch):
    assert wire.MAX_BYTES >= 512_000_000
    monkeypatch.setattr(wire, "MAX_BYTES", 2**20)
    with pytest.raises(UnreadableError, match="larger than the limit of 1 MiB"):
        read(gzip.compress(b" " * 2**23))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"format-version": 2, "loc', "truncated"),
        (b"\x1f\x8b\x08", "damaged gzip"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(content)


@given(st.lists(st.text(), min_size=1, max_size=4).map(tuple))
def test_every_identifier_has_a_name_of_its_own(identifier):
    assert split(dotted(identifier)) == identifier


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=4,
)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@given(st.data(), st.booleans())
def test_any_damage_gives_a_table_or_a_refusal(data, view):
    columns = [("id", "long"), ("geo", [("lat", "double")])]
    metadata = forge.table(columns, partition=[("id", "bucket[2]")], commits=2)
    forge.evolve(metadata, forge.fields(columns[:1]))
    metadata = forge.view("SELECT 1", columns) if view else metadata
    spots = list(places(metadata))
    node, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    node[key] = data.draw(JSON)
    try:
        parsed = read(metadata)
        _, history = trace(parsed, None, None, lambda location: None, now())
    except UnreadableError as error:
        assert str(error).startswith("it")
    else:
        assert history.changes[0].kind == "table_created"
        assert fingerprint(parsed.table, parsed.activity, history)
