"""An exact, current memory of an Apache Iceberg lakehouse for AI agents, in Cognee."""
