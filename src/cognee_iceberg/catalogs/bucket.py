"""One bucket, container or cluster, through pyiceberg's FileIO."""

import os
from threading import Lock

from pyiceberg.io import FileIO, load_file_io

from cognee_iceberg.catalogs.retry import RetryPolicy, TransientError
from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.errors import CatalogError, DeniedError, UnreadableError
from cognee_iceberg.metadata.wire import check_size


class Bucket:
    def __init__(self, settings: Settings, workers: int) -> None:
        self._settings = settings
        # The storage clients retry by themselves.
        self._retries = RetryPolicy(settings.timeout, workers, retries=False)
        self._io: FileIO | None = None
        self._accessible: bool | None = None
        self._starting, self._probing = Lock(), Lock()

    def read(self, location: str) -> bytes:
        content = self._retries.call(lambda: self._fetch(location))
        self._accessible = True
        return content

    def read_if_accessible(self, location: str) -> bytes | None:
        """Returns None without a request if the first read showed that we have no access."""
        with self._probing:
            if self._accessible is None:
                try:
                    return self.read(location)
                except CatalogError as error:
                    # A not-found reply proves that we have access to the bucket.
                    self._accessible = self._accessible or isinstance(error, UnreadableError)
                    raise
        return self.read(location) if self._accessible else None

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
            # Arrow reports S3's access errors only in the message text.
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
