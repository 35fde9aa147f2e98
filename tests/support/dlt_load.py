"""`python dlt_load.py URL ROWS` appends JSON rows to dlt's Iceberg destination at URL."""

import json
import sys

import dlt

destination = dlt.destinations.filesystem(sys.argv[1])
pipeline = dlt.pipeline("shop", destination=destination, dataset_name="shop", pipelines_dir=".")
pipeline.run(json.loads(sys.argv[2]), table_name="users", table_format="iceberg")
