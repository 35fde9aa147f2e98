"""A lazy `map` over threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_PREFETCH = 4
"""Items queued per worker, so that one slow item stalls no worker and memory stays bounded."""


def concurrently(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Yield `work(item)` for each item, in order. Leaving early cancels what has not begun.

    The threads are daemons, because an executor's would hold Ctrl-C up until every request in
    flight had timed out.
    """
    if workers <= 1:
        yield from map(work, items)
        return

    tasks: SimpleQueue[tuple[T, Future[R]] | None] = SimpleQueue()
    pending: deque[Future[R]] = deque()
    started = 0

    def serve() -> None:
        for item, future in iter(tasks.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work(item))
                except BaseException as error:
                    future.set_exception(error)

    try:
        for item in items:
            pending.append(Future())
            tasks.put((item, pending[-1]))
            if started < workers:
                started += 1
                Thread(target=serve, name="cognee-iceberg-reader", daemon=True).start()
            if len(pending) >= workers * _PREFETCH:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        for _ in range(started):
            tasks.put(None)
