"""The Iceberg REST catalog protocol, read-only."""
