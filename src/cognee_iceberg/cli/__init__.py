"""The command line: a thin skin over the pipeline and the query API."""
