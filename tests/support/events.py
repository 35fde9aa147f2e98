"""OpenLineage events, made by hand."""

import json
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 1, tzinfo=UTC)


def dataset(name, namespace="trino://trino:8080", links=(), **facets):
    """`links` holds symlinks, each as `(namespace, name, type)`."""
    if links:
        keys = ("namespace", "name", "type")
        facets["symlinks"] = {"identifiers": [dict(zip(keys, link, strict=True)) for link in links]}
    return {"namespace": namespace, "name": name, "facets": facets}


def columns(origin, **fields):
    """A column lineage facet that gives each column one of `origin`'s."""
    primary = {"namespace": origin["namespace"], "name": origin["name"]}
    return {"fields": {to: {"inputFields": [primary | {"field": f}]} for to, f in fields.items()}}


def lifecycle(change, previous=None):
    return {"lifecycleStateChange": change, "previousIdentifier": previous}


def event(
    minute, inputs=(), outputs=(), *, kind="COMPLETE", run=None, job="load", of_job=None, **facets
):
    """By default each minute has a run of its own. `facets` are the run's."""

    def datasets(given):
        return [dataset(each) if isinstance(each, str) else each for each in given]

    return {
        "eventTime": (START + timedelta(minutes=minute)).isoformat(),
        "eventType": kind,
        "run": {"runId": run or f"run-{minute}", "facets": facets},
        "job": {"namespace": "etl", "name": job, "facets": of_job or {}},
        "inputs": datasets(inputs),
        "outputs": datasets(outputs),
    }


def spark(parent):
    """The arguments of `event` for a run under one Spark application."""
    return {"of_job": {"jobType": {"integration": "SPARK"}}, "parent": {"run": {"runId": parent}}}


def write_lines(path, events):
    path.write_text("".join(json.dumps(each) + "\n" for each in events))
    return path
