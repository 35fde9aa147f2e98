"""From catalog to store, and on to the search index and Cognee."""
