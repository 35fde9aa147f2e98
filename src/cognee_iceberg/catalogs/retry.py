"""Retries with exponential backoff, behind a circuit breaker."""

import random
from collections.abc import Callable
from threading import Lock
from time import monotonic
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from cognee_iceberg.errors import CatalogError, UnreachableError

R = TypeVar("R")

FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 60
_ATTEMPTS = 4
_RATE_LIMITED_ATTEMPTS = 12
_OUTAGE_FAILURES = 8
"""After this many failed calls in a row, the whole service is taken to be down."""


class TransientError(UnreachableError):
    """A failure worth retrying. `wait` is set if the server asked us to slow down."""

    def __init__(self, message: str, wait: float | None = None, status: int | None = None) -> None:
        super().__init__(message)
        self.wait, self.status = wait, status


class RetryPolicy:
    """Retries calls to one service. All workers share it.

    During an outage each call gets one attempt, so healthy tables are still read. If failures
    are also slow or rate-limited, the circuit opens and the remaining calls fail at once.
    """

    def __init__(self, timeout: float, workers: int, *, retries: bool = True) -> None:
        self._timeout, self._retries = timeout, retries
        self._budget = 3 * timeout * max(workers, _OUTAGE_FAILURES // 2)
        self._lock = Lock()
        self._failures, self._failed_seconds = 0, 0.0
        self._last_reply_at = 0.0
        self._open_circuit_error: str | None = None
        self._retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            wait=_pause,
            stop=self._should_stop,
            reraise=True,
        )

    def call(self, request: Callable[[], R]) -> R:
        if self._open_circuit_error:
            raise UnreachableError(self._open_circuit_error)
        began = monotonic()
        try:
            result = self._retrying(request)
        except TransientError as error:
            self._record_failure(error, monotonic() - began)
            raise UnreachableError(str(error)) from None
        except CatalogError:
            self._record_reply()
            raise
        self._record_reply()
        return result

    def _record_reply(self) -> None:
        with self._lock:
            self._failures, self._failed_seconds, self._last_reply_at = 0, 0.0, monotonic()

    def _record_failure(self, error: TransientError, seconds: float) -> None:
        with self._lock:
            self._failures += 1
            self._failed_seconds += seconds
            if self._failed_seconds > self._budget or (
                error.wait is not None and self._failures >= _OUTAGE_FAILURES
            ):
                self._open_circuit_error = (
                    f"Request skipped after {self._failures} failures in a row. {error}"
                )

    def _should_stop(self, state: RetryCallState) -> bool:
        if (
            not self._retries
            or self._failures >= _OUTAGE_FAILURES
            or state.upcoming_sleep > _LONGEST_PAUSE
        ):
            return True
        # Under a rate limit, another worker's success shows that retrying can work.
        rate_limited = _retry_after(state) is not None and self._last_reply_at > state.start_time
        waited = monotonic() - state.start_time - state.idle_for
        attempts = _RATE_LIMITED_ATTEMPTS if rate_limited else _ATTEMPTS
        return state.attempt_number >= attempts or waited > 1.5 * self._timeout


def _retry_after(state: RetryCallState) -> float | None:
    error = state.outcome and state.outcome.exception()
    return error.wait if isinstance(error, TransientError) else None


def _pause(state: RetryCallState) -> float:
    backoff: float = FIRST_PAUSE * 3 ** min(state.attempt_number - 1, 2)
    return max(_retry_after(state) or 0, backoff * random.uniform(0.75, 1.25))
