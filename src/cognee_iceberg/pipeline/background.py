"""Runs blocking work off the caller's event loop, and stops it when the caller is cancelled."""

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from threading import Event, Thread
from typing import TypeVar

from cognee_iceberg.pipeline.report import Progress

T = TypeVar("T")


def in_background(work: Callable[[Progress], T], progress: Progress) -> "asyncio.Future[T]":
    """Start `work`. Once the future is cancelled, the work's next report of progress ends it.

    The thread is a daemon, because an executor's would hold Ctrl-C up until the request in
    flight had timed out.
    """
    result: Future[T] = Future()
    abandoned = Event()

    def tell(stage: str, done: int, total: int) -> None:
        if abandoned.is_set():
            raise CancelledError
        progress(stage, done, total)

    def run() -> None:
        try:
            result.set_result(work(tell))
        except BaseException as error:
            result.set_exception(error)

    result.set_running_or_notify_cancel()
    awaitable = asyncio.wrap_future(result)
    awaitable.add_done_callback(lambda _: abandoned.set())
    Thread(target=run, name="cognee-iceberg-sync", daemon=True).start()
    return awaitable
