"""Likely join keys, from declared keys, names, types, comments and the SQL of views and jobs."""

from cognee_iceberg.analysis.joins.infer import DEFAULT_CONFIDENCE, JoinInference

__all__ = ["DEFAULT_CONFIDENCE", "JoinInference"]
