"""A server's reply, and what each server means by its errors."""

import re
from contextlib import suppress

import msgspec

from cognee_iceberg.catalogs.rest import wire
from cognee_iceberg.model import Value

# A gateway, a lost warehouse and a lost metadata file all answer 404 too. Only these types of
# error say that the table or namespace does not exist. The last two are Unity's and BigLake's.
_GONE = re.compile(
    r"(?i:no_?such_?(tab|view|namespace)|(table|view|namespace|entity)_?not_?found)"
    r"|^(BaseException|NOT_FOUND)$"
)
_BAD_SIGN_IN = re.compile(r"(?i)token|signature|expired|authenticat|UnrecognizedClient")
_NOT_IMPLEMENTED = (400, 404, 405, 406, 501)


class Reply(Value, frozen=True):
    status: int
    body: bytes
    etag: str | None

    @property
    def error(self) -> wire.ErrorModel:
        """The error in the body, whoever wrote it. It is empty if the body is not JSON."""
        result = self._result()
        if not isinstance(error := result.error, wire.ErrorModel):
            return wire.ErrorModel(error, result.error_description or result.message)
        if not error.type and isinstance(error.status, str):
            error.type = error.status
        return error

    @property
    def is_gone(self) -> bool:
        return self.status == 404 and bool(_GONE.search(self.error.type or ""))

    @property
    def is_forbidden(self) -> bool:
        """Whether the catalog itself refuses. A firewall and an expired AWS key give 403 too."""
        if not isinstance(self._result().error, wire.ErrorModel):
            return False
        kind = self.error.type or ""
        if self.status == 404:
            return kind.endswith("ActionForbidden")  # Lakekeeper, up to 0.10.
        return self.status == 403 and not _BAD_SIGN_IN.search(kind)

    @property
    def is_not_iceberg(self) -> bool:
        if self.status == 400:  # Databricks has no type of error for this.
            return "not an Iceberg compatible table" in (self.error.message or "")
        return self.status == 404 and (self.error.type or "").startswith("NoSuchIceberg")

    @property
    def is_unsupported(self) -> bool:
        """For views and nested namespaces, which a catalog need not have."""
        return self.status in _NOT_IMPLEMENTED and not self.is_forbidden

    @property
    def is_xml(self) -> bool:
        return self.body.startswith(b"<") and b"<html" not in self.body.lower()

    def _result(self) -> wire.ErrorResult:
        if self.status >= 300:
            with suppress(ValueError, msgspec.DecodeError, RecursionError):
                return msgspec.json.decode(self.body, type=wire.ErrorResult)
        return wire.ErrorResult()
