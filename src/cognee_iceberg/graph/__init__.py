"""The two routes into Cognee. No other package imports cognee or dlt."""
