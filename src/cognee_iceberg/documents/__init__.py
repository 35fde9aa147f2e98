"""The parts of the document route: reading a catalog, making rows, and running under Cognee."""
