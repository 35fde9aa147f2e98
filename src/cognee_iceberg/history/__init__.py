"""Dated changes, worked out from what metadata files still show of their past."""
