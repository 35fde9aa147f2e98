"""The exact route: the store, projected into Cognee with no LLM."""
