"""Seeded pipelines with one planted fault or none, to measure `diagnose`."""
