"""An error as a page for a person, or as JSON for a job."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from cognee_iceberg.errors import InputError, LakehouseError, UnknownNameError
from cognee_iceberg.text import plain
from cognee_iceberg.web.templating import render
from cognee_iceberg.web.urls import LINEAGE_API


def error_response(request: Request, error: Exception) -> Response:
    status, message = _explained(error)
    response: Response
    if request.scope["path"].startswith(LINEAGE_API):
        response = JSONResponse({"error": plain(message)}, status)
    else:
        options = error.tables if isinstance(error, UnknownNameError) else ()
        response = render(request, "error", status, code=status, message=message, options=options)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _explained(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException(status_code=404) if error.detail == HTTPStatus.NOT_FOUND.phrase:
            return 404, "There is no page at this address."
        case HTTPException():
            return error.status_code, error.detail
        case UnknownNameError():
            return 404, str(error)
        case InputError():
            return 400, str(error)
        case LakehouseError():  # OpenLineage's clients try again after this status.
            return 503, str(error)
    return 500, "Something went wrong. The server's log says what."
