"""Reads a request's body within a limit, which also holds after it is unzipped."""

import gzip
import zlib
from io import BytesIO

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from cognee_iceberg.text import size


async def read_body(request: Request, limit: int) -> bytes:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise HTTPException(415, "The only Content-Encoding that is understood is gzip.")
    too_large = HTTPException(413, f"The request is larger than the limit of {size(limit)}.")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut short.") from None
    if encoding == "identity":
        return bytes(body)
    try:
        unzipped = await run_in_threadpool(gzip.GzipFile(fileobj=BytesIO(body)).read, limit + 1)
    except (OSError, EOFError, zlib.error):
        raise HTTPException(400, "The body is not gzip, or is cut short.") from None
    if len(unzipped) > limit:
        raise too_large
    return unzipped
