"""Likely join keys, from identifier fields, names, types, comments and view SQL."""

from cognee_iceberg.analysis.joins.infer import DEFAULT_CONFIDENCE, infer_joins

__all__ = ["DEFAULT_CONFIDENCE", "infer_joins"]
