"""The document route: a catalog as a dlt source of Markdown, for `cognee.add` and `cognify`."""
