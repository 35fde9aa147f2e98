"""Runs and failures. run_results.json holds one command's, so they are merged with earlier ones.

A failure stands until the same model or test succeeds in a later command. dbt's messages quote
rows and SQL, so only the kind of an error is kept.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from cognee_iceberg.jobs.dbt.artifacts import DbtNode, NodeResult, RunResults
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.model import Value
from cognee_iceberg.model.findings import FindingKind, Signal
from cognee_iceberg.model.jobs import JobRun
from cognee_iceberg.model.times import from_millis, to_millis
from cognee_iceberg.text import clipped, counted

KEPT_RUNS = 10

_EXECUTING = ("build", "run", "test", "seed", "snapshot", "retry", None)
"""`dbt compile` and `dbt docs generate` report success for every node, and run none."""
_SUCCEEDED = ("success", "pass")
_FAILED = ("error", "fail", "warn", "partial success", "runtime error")

_ERROR = re.compile(
    r"(?P<kind>(?:Database|Compilation|Runtime) Error)[^\n]*\n(?:\s*\w+ Error\n)?\s*"
    r"(?:\[(?P<spark>[A-Z_.]{5,80})\]|\w+\(type=\w+, name=(?P<trino>[A-Z_]{5,80}),)?"
)


class LastResult(Value, frozen=True):
    """How a model or a test last ended."""

    at: datetime
    signal: Signal | None = None
    """Its latest series of failures, dated by the first of them."""


class Invocation:
    """What one dbt command did."""

    def __init__(self, results: RunResults | None) -> None:
        self._results: dict[str, tuple[NodeResult, datetime]] = {}
        self._id = (results and results.metadata.invocation_id) or ""
        self._is_empty = bool(results and results.args.empty)
        if not results or results.args.which not in _EXECUTING:
            return
        for result in results.results:
            ends = [step.completed_at for step in result.timing if step.completed_at]
            at = ends[-1] if ends else results.metadata.generated_at
            if at and result.status in (*_SUCCEEDED, *_FAILED):
                aware = at if at.tzinfo else at.replace(tzinfo=UTC)
                self._results[result.unique_id] = result, from_millis(to_millis(aware))

    def runs(self, id: str, earlier: Sequence[JobRun]) -> tuple[JobRun, ...]:
        """The node's latest runs, oldest first."""
        if id not in self._results:
            return tuple(earlier)
        result, at = self._results[id]
        query = result.adapter_response.query_id if result.adapter_response else None
        writer = clipped(mask_text(query, "query_id"), 200) if isinstance(query, str) else None
        run = JobRun(clipped(self._id, 200), at, result.status in _SUCCEEDED, writer=writer)
        runs = [*(other for other in earlier if other.at != at), run]
        return tuple(sorted(runs, key=lambda run: run.at)[-KEPT_RUNS:])

    def outcome(
        self, id: str, node: DbtNode, subject: str, last: LastResult | None
    ) -> LastResult | None:
        """`subject` names the node in a sentence."""
        if id not in self._results:
            return last
        result, at = self._results[id]
        is_test = node.resource_type == "test"
        # Under `--empty` every test passes, since there are no rows.
        if (last and at <= last.at) or (is_test and self._is_empty):
            return last
        signal = last.signal if last else None
        is_open = signal is not None and signal.cleared_at is None
        if result.status in _SUCCEEDED or (result.status == "warn" and not is_test):
            return LastResult(at, replace(signal, cleared_at=at) if signal and is_open else signal)
        kind: FindingKind = "failed_test" if is_test else "failed_run"
        since = signal.at if signal and is_open else at
        return LastResult(at, Signal(kind, since, f"{subject} {_failure(node, result)}"))


def _failure(node: DbtNode, result: NodeResult) -> str:
    if result.status == "partial success":
        return "failed in some of its batches"
    if result.status in ("fail", "warn"):
        verb = "failed" if result.status == "fail" else "warned"
        # Any other calculation, such as `max(amount)`, may give a value from a row.
        is_count = (node.config.fail_calc or "count(*)").strip().lower() == "count(*)"
        rows = result.failures if is_count else None
        return f"{verb} on {counted(int(rows), 'row')}" if rows else verb
    verb = "could not run" if node.resource_type == "test" else "failed"
    error = (
        _ERROR.match(result.message.lstrip()[:1000]) if isinstance(result.message, str) else None
    )
    if not error:
        return verb
    code = error["spark"] or error["trino"]
    return f"{verb} with a {error['kind'].lower()}" + (f" ({code})" if code else "")
