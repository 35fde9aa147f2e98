"""Read-only access to Iceberg catalogs: one module per kind, behind `reader.Reader`."""
