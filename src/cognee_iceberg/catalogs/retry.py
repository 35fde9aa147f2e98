"""Bounded retries that stop being offered once a whole service is down."""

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
_ATTEMPTS_IN_A_QUEUE = 12
_OUTAGE = 8
"""This many calls lost in a row are the service's fault, not one table's."""


class TransientError(UnreachableError):
    """A failure that may pass. `wait` is set where the server asked us to slow down."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class RetryPolicy:
    """How long every worker together keeps trying one service.

    In an outage each call gets a single attempt, which is cheap while failures are quick and
    lets healthy tables through. Where they are slow too, the remaining calls fail unsent.
    """

    def __init__(self, timeout: float, workers: int, *, retries: bool = True) -> None:
        self._timeout, self._retries = timeout, retries
        self._budget = 3 * timeout * max(workers, _OUTAGE // 2)
        self._lock = Lock()
        self._lost, self._wasted = 0, 0.0
        self._answered_at = 0.0
        self._verdict: str | None = None
        self._retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            wait=_pause,
            stop=self._enough,
            reraise=True,
        )

    def call(self, request: Callable[[], R]) -> R:
        if self._verdict:
            raise UnreachableError(self._verdict)
        began = monotonic()
        try:
            result = self._retrying(request)
        except TransientError as error:
            self._lose(error, monotonic() - began)
            raise UnreachableError(str(error)) from None
        except CatalogError:
            self._answered()
            raise
        self._answered()
        return result

    def _answered(self) -> None:
        with self._lock:
            self._lost, self._wasted, self._answered_at = 0, 0.0, monotonic()

    def _lose(self, error: TransientError, seconds: float) -> None:
        with self._lock:
            self._lost += 1
            self._wasted += seconds
            if self._wasted > self._budget or (error.wait is not None and self._lost >= _OUTAGE):
                self._verdict = f"Not asked, after {self._lost} failures in a row. {error}"

    def _enough(self, state: RetryCallState) -> bool:
        if not self._retries or self._lost >= _OUTAGE or state.upcoming_sleep > _LONGEST_PAUSE:
            return True
        # Under a rate limit, others getting through means that our turn will come.
        queueing = _asked_wait(state) is not None and self._answered_at > state.start_time
        waited = monotonic() - state.start_time - state.idle_for
        attempts = _ATTEMPTS_IN_A_QUEUE if queueing else _ATTEMPTS
        return state.attempt_number >= attempts or waited > 1.5 * self._timeout


def _asked_wait(state: RetryCallState) -> float | None:
    error = state.outcome and state.outcome.exception()
    return error.wait if isinstance(error, TransientError) else None


def _pause(state: RetryCallState) -> float:
    backoff: float = FIRST_PAUSE * 3 ** min(state.attempt_number - 1, 2)
    return max(_asked_wait(state) or 0, backoff * random.uniform(0.75, 1.25))
