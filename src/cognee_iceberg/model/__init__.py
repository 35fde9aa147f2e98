"""Frozen values that every other layer shares."""

from cognee_iceberg.model.activity import Activity, Commit, Ref
from cognee_iceberg.model.edges import Edge, Endpoint
from cognee_iceberg.model.facts import PersonalData, SqlTrace
from cognee_iceberg.model.findings import Finding
from cognee_iceberg.model.history import Change, ChangeKind
from cognee_iceberg.model.jobs import Job
from cognee_iceberg.model.names import Identifier, dotted, quote, split
from cognee_iceberg.model.record import TableRecord
from cognee_iceberg.model.table import (
    MASK,
    Column,
    Kind,
    Namespace,
    PartitionField,
    Query,
    SortField,
    Table,
    View,
)
from cognee_iceberg.model.value import Value, fingerprint

__all__ = [
    "MASK",
    "Activity",
    "Change",
    "ChangeKind",
    "Column",
    "Commit",
    "Edge",
    "Endpoint",
    "Finding",
    "Identifier",
    "Job",
    "Kind",
    "Namespace",
    "PartitionField",
    "PersonalData",
    "Query",
    "Ref",
    "SortField",
    "SqlTrace",
    "Table",
    "TableRecord",
    "Value",
    "View",
    "dotted",
    "fingerprint",
    "quote",
    "split",
]
