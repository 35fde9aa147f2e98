"""Each producer's way to name a dataset or a job, brought to one form."""

import re
from functools import lru_cache

from cognee_iceberg.jobs.openlineage import wire
from cognee_iceberg.jobs.secret_names import mask_name, mask_tokens
from cognee_iceberg.model import Identifier, dotted
from cognee_iceberg.model.jobs import Dataset, Holder
from cognee_iceberg.text import clipped, plain
from cognee_iceberg.words import vocabulary

_STORAGE = vocabulary(
    "abfs abfss adl cos dbfs file gcs gs hdfs o3fs obs ofs oss s3 s3a s3n viewfs wasb wasbs webhdfs"
)
_ENGINES = vocabulary(
    """athena awsathena databricks dremio duckdb flink glue hive http https impala presto spark
    thrift trino"""
)
_WAREHOUSES = vocabulary("bigquery doris redshift snowflake starrocks unitycatalog")
_ICEBERG = vocabulary("iceberg nessie polaris s3tables")
_WITHOUT_ADDRESS = vocabulary("kafka kinesis mysql postgres postgresql pubsub")

_SYSTEM = re.compile(r"(?:jdbc:|(?:arn:)?aws[\w-]*:)?([a-z][a-z0-9]*)(?:[+:]|$)")
# Azure's `container@account` has no colon, and is part of the address.
_CREDENTIALS = re.compile(r"(?<=://)[^/:@]*:.*@|[?;].*", re.DOTALL)
_PER_RUN = re.compile(
    r"""(?<![a-z0-9])(?:
        [0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12} | [0-9a-f]{32}
      | 20\d\d[-_]?(?:0[1-9]|1[0-2])[-_]?[0-3]\d
        (?:[-_t\ ]{0,3}[0-2]\d(?:[-_:]?[0-5]\d){0,2}(?:\.\d+)?(?:z|\+\d\d:?\d\d)?)?
      | 1\d{9}(?:\d{3})?(?:_\d{4,})?
    )(?![a-z0-9])""",
    re.VERBOSE | re.IGNORECASE,
)
QUERY_ID = re.compile(r"\d{8}_\d{6}_\d{5,}_[a-z0-9]{5}")
"""Trino and Presto name each query's job after it."""

_LONGEST = 1000


@lru_cache(maxsize=65_536)
def clean(text: str) -> str:
    """A name from an event, masked and fit to store."""
    return clipped(plain(mask_name(text)), _LONGEST)


@lru_cache(maxsize=4096)
def address(namespace: str) -> str:
    """Without credentials, so that a new password makes no new dataset."""
    return clean(_CREDENTIALS.sub("", namespace).rstrip("/"))


def system_of(namespace: str) -> str:
    """`trino` for `trino://host:8080`, `glue` for a Glue ARN. Empty for free text."""
    found = _SYSTEM.match(namespace.lower())
    return found[1] if found else ""


@lru_cache(maxsize=65_536)
def key_of(namespace: str, name: str) -> str:
    """A dataset's primary name as one URL. Column lineage refers to datasets by it."""
    root = re.sub(r"^s3[an]:", "s3:", address(namespace))
    if root.rstrip(":") in _STORAGE:
        root = f"{root.rstrip(':')}://"
        name = name.removeprefix(root).removeprefix(root[:-2])
    return f"{root}/{clean(name.strip('/'))}".rstrip("/")


def dataset_of(named: wire.EventDataset) -> Dataset:
    facets = named.facets or wire.DatasetFacets()
    return _dataset(named.namespace, named.name, facets.symlinks, facets.catalog, facets.storage)


@lru_cache(maxsize=65_536)
def _dataset(
    namespace: str,
    name: str,
    symlinks: wire.Symlinks | None,
    catalog: wire.CatalogFacet | None,
    storage: wire.StorageFacet | None,
) -> Dataset:
    key, others = key_of(namespace, name), (symlinks and symlinks.identifiers) or ()
    layer = ((storage and storage.storage_layer) or (catalog and catalog.framework) or "").lower()
    if system_of(namespace) in _STORAGE:
        table = next((other for other in others if other.type != "LOCATION"), None)
        if table is None:
            return Dataset(key, (), key, "iceberg" if layer == "iceberg" else "engine")
        holder: Holder = "engine"
        location, namespace, name = key, table.namespace, table.name
    else:
        # Airflow's Athena operator gives the location the type TABLE, so the type is no guide.
        places = (key_of(o.namespace, o.name) for o in others if system_of(o.namespace) in _STORAGE)
        location, holder = next(places, ""), _holder(namespace)
    if layer == "iceberg":
        holder = "iceberg"
    elif layer in ("delta", "hudi", "paimon") and holder == "engine":
        holder = "warehouse"
    parts = _identifier(mask_tokens(name))
    if not parts:
        return Dataset(key, (), location, holder if location else "other")
    if holder in ("other", "warehouse"):  # Its label must not pass for one of our names.
        return Dataset(key, parts, location, holder)
    uri = (catalog and (catalog.metadata_uri or catalog.warehouse_uri)) or namespace
    return Dataset(dotted(parts).casefold(), parts, location, holder, address(uri))


def _holder(namespace: str) -> Holder:
    system = system_of(namespace)
    if system in _ICEBERG:
        return "iceberg"
    if system in _ENGINES:
        return "engine"
    # A namespace that its producer made up may stand for anything, our catalog included.
    is_made_up = ":" not in namespace and system not in _WITHOUT_ADDRESS
    return "warehouse" if system in _WAREHOUSES or is_made_up else "other"


def _identifier(name: str) -> Identifier:
    """Empty for what is a path and no table's name."""
    if name.startswith("table/"):  # As in a Glue ARN.
        parts = name.split("/")[1:]
    elif "/" in name:
        return ()
    else:
        parts = [part.strip('`"') for part in re.findall(r'`[^`]+`|"[^"]+"|[^.]+', name)]
    return tuple(clean(part) for part in parts if part)


@lru_cache(maxsize=4096)
def lasting_name(name: str) -> str:
    """With `*` for each id or time that a job's name has only for one run."""
    return clean(_PER_RUN.sub("*", QUERY_ID.sub("*", mask_tokens(name))))
