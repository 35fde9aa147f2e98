"""Reads what dbt, OpenLineage and SQL scripts say of jobs, and ties it to our tables."""
