"""Keeps what queries have worked out until the store changes."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any, TypeVar

from cognee_iceberg.store import Store

T = TypeVar("T")

_MOST_KEPT = 256


class StoreCache:
    """Threads may share one."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._state: object = None
        self._kept: dict[Hashable, Any] = {}
        """The least recently used first."""

    @contextmanager
    def using(self, store: Store, key: Hashable, make: Callable[[], T]) -> Iterator[T]:
        """No other thread has it meanwhile. After an error it may be half built, and is let go."""
        with self._lock:
            # A sync that changes nothing can still make a table overdue.
            if (state := (store.generation(), store.catalogs())) != self._state:
                self._state, self._kept = state, {}
            value = self._kept.pop(key) if key in self._kept else make()
            yield value
            self._kept[key] = value
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]

    def get(self, store: Store, key: Hashable, make: Callable[[], T]) -> T:
        """For a value that never changes."""
        with self.using(store, key, make) as value:
            return value
