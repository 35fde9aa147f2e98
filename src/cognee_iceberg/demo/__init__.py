"""The demo: a small real lakehouse, and a tour of it."""
