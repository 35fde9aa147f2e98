"""Metadata JSON to the model. Secrets are masked here, before anything else sees them."""
