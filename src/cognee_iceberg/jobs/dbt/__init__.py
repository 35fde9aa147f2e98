"""Reads what dbt leaves in `target/` as jobs: one for each model, seed, source and exposure."""
