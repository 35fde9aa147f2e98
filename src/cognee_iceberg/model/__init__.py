"""Frozen values that every other layer shares."""

from cognee_iceberg.model.activity import COMMITS_KEPT, Activity, Commit, CommitState, Ref, Rollback
from cognee_iceberg.model.change import Change, ChangeKind
from cognee_iceberg.model.facts import ColumnRef, Finding, Join, Lineage, PersonalData, TableRecord
from cognee_iceberg.model.names import Identifier, dotted, quote, split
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
    "COMMITS_KEPT",
    "MASK",
    "Activity",
    "Change",
    "ChangeKind",
    "Column",
    "ColumnRef",
    "Commit",
    "CommitState",
    "Finding",
    "Identifier",
    "Join",
    "Kind",
    "Lineage",
    "Namespace",
    "PartitionField",
    "PersonalData",
    "Query",
    "Ref",
    "Rollback",
    "SortField",
    "Table",
    "TableRecord",
    "Value",
    "View",
    "dotted",
    "fingerprint",
    "quote",
    "split",
]
