"""Takes OpenLineage events over HTTP, and answers only once they are stored."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import Raw
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from cognee_iceberg.errors import StoreError
from cognee_iceberg.jobs.openlineage.wire import read_payloads
from cognee_iceberg.web.bodies import read_body

MAX_EVENT_BYTES = 16 * 2**20

ImportEvents = Callable[[Sequence[object]], object]


@dataclass
class _Delivery:
    payload: Raw
    stored: bool = False
    error: Exception | None = None


class EventReceiver:
    """A group commit: the events that arrive during one import are stored together by the next."""

    def __init__(self, import_events: ImportEvents) -> None:
        self._import_events = import_events
        self._waiting: list[_Delivery] = []
        self._turn = asyncio.Lock()

    async def receive(self, request: Request) -> Response:
        payload = Raw(await read_body(request, MAX_EVENT_BYTES))
        count = await run_in_threadpool(lambda: len(list(read_payloads([payload]))))
        await self.store(payload)
        return JSONResponse({"stored": count})

    async def store(self, payload: Raw) -> None:
        self._waiting.append(delivery := _Delivery(payload))
        async with self._turn:
            if not (delivery.stored or delivery.error):
                batch, self._waiting = self._waiting, []
                await run_in_threadpool(self._import, batch)
        if not delivery.stored:
            raise delivery.error or StoreError("The server is stopping. Send the event again.")

    def _import(self, batch: list[_Delivery]) -> None:
        try:
            self._import_events([delivery.payload for delivery in batch])
        except Exception as error:
            if len(batch) == 1 or isinstance(error, StoreError):
                for delivery in batch:
                    delivery.error = error
            else:  # Halving finds the event at fault. Storing another twice changes nothing.
                self._import(batch[: len(batch) // 2])
                self._import(batch[len(batch) // 2 :])
        else:
            for delivery in batch:
                delivery.stored = True
