"""Ranked search over tables: an index kept in the store, and the ranking that reads it."""
