"""Warehouses with no catalog: tables are found by their folders."""
