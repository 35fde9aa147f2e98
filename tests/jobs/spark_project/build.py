"""Loads two raw tables and runs `dbt build`, in one JVM. It runs in dbt's own environment."""

import sys

from dbt.cli.main import dbtRunner
from pyspark.sql import SparkSession

builder = SparkSession.builder
for setting in sys.argv[1:]:
    builder = builder.config(*setting.split("=", 1))
spark = builder.getOrCreate()
spark.sql("CREATE TABLE raw.customers AS SELECT 1 AS id, 'ada@example.com' AS contact")
spark.sql(
    "CREATE TABLE raw.orders AS FROM VALUES (1, 1, 250), (2, 9, 100) t(id, buyer, cents) SELECT *"
)

outcome = dbtRunner().invoke(["build", "--no-version-check"])
sys.exit(outcome.exception)
