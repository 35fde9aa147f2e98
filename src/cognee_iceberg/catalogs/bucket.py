"""One bucket, container or cluster, through pyiceberg's FileIO."""

import os
from threading import Lock

from pyiceberg.io import FileIO, load_file_io

from cognee_iceberg.catalogs.limits import check_size
from cognee_iceberg.catalogs.retry import RetryPolicy, TransientError
from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.errors import CatalogError, DeniedError, UnreadableError


class Bucket:
    def __init__(self, settings: Settings, workers: int) -> None:
        self._settings = settings
        # The storage clients retry by themselves.
        self._retries = RetryPolicy(settings.timeout, workers, retries=False)
        self._io: FileIO | None = None
        self._open: bool | None = None
        self._starting, self._probing = Lock(), Lock()

    def read(self, location: str) -> bytes:
        content = self._retries.call(lambda: self._fetch(location))
        self._open = True
        return content

    def read_unless_closed(self, location: str) -> bytes | None:
        """The first caller finds out for all whether we may read here."""
        with self._probing:
            if self._open is None:
                try:
                    return self.read(location)
                except CatalogError as error:
                    # Being told that a file has expired is being let in.
                    self._open = self._open or isinstance(error, UnreadableError)
                    raise
        return self.read(location) if self._open else None

    def _fetch(self, location: str) -> bytes:
        try:
            with self._starting:
                self._io = self._io or load_file_io(_with_defaults(self._settings), location)
                file = self._io.new_input(location)
            with file.open() as stream:
                check_size(stream.seek(0, os.SEEK_END))
                stream.seek(0)
                return stream.read()
        except CatalogError:
            raise
        except Exception as error:  # Each FileIO lets its own client's errors through.
            explain = self._settings.explain
            message = f"Cannot read the metadata file {explain(location)}"
            if isinstance(error, FileNotFoundError):
                raise UnreadableError(f"{message}: it does not exist.") from None
            # Arrow tells S3's refusals from its other failures only in words.
            if isinstance(error, PermissionError) or "ACCESS_DENIED" in str(error):
                raise DeniedError(f"{message}: access denied. Check the storage keys.") from None
            kind = TransientError if isinstance(error, OSError) else UnreadableError
            raise kind(f"{message}: {explain(error)}.") from None


def _with_defaults(settings: Settings) -> Settings:
    timeout = settings.timeout
    defaults = {"s3.connect-timeout": str(min(timeout, 5)), "s3.request-timeout": str(timeout)}
    # Without a region pyiceberg asks AWS about the bucket, even one on a private server.
    if "s3.endpoint" in settings and "client.region" not in settings:
        defaults["s3.region"] = os.environ.get("AWS_REGION", "us-east-1")
    return Settings(defaults, settings)
