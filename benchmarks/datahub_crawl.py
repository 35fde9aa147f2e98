"""DataHub's Iceberg source to a file sink. Run it with the Python of DataHub's own environment.

python datahub_crawl.py URI THREADS OUTPUT
"""

import os
import sys

os.environ["DATAHUB_TELEMETRY_ENABLED"] = "false"

from datahub.ingestion.run.pipeline import Pipeline

uri, threads, output = sys.argv[1:]
# It has no setting that turns its online version check off.
Pipeline._warn_old_cli_version = lambda self: None
source = {"catalog": {"lake": {"uri": uri}}, "processing_threads": int(threads)}
pipeline = Pipeline.create(
    {
        "source": {"type": "iceberg", "config": source},
        "sink": {"type": "file", "config": {"filename": output}},
    }
)
pipeline.run()
pipeline.raise_from_status()
print(pipeline.source.get_report().tables_scanned)
