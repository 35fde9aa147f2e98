"""One bucket, container or cluster, through pyiceberg's FileIO."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase
from threading import Lock
from typing import Any, BinaryIO, TypeVar

from pyiceberg.io import FileIO, InputStream, load_file_io

from cognee_iceberg.catalogs.filesystems import lister
from cognee_iceberg.catalogs.retry import RetryPolicy, TransientError
from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.catalogs.storage import Contents
from cognee_iceberg.errors import CatalogError, ConfigError, DeniedError, UnreadableError
from cognee_iceberg.metadata.wire import check_size

T = TypeVar("T")

_READ_AHEAD = 2**20
_REFUSED = re.compile(
    "ACCESS_DENIED|SIGNATURE_DOES_NOT_MATCH|INVALID_ACCESS_KEY_ID"
    "|ErrorCode:Auth(entication|orization)"
)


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

    def scan(self, location: str, read: Callable[[BinaryIO], T]) -> T:
        return self._retries.call(lambda: self._scan(location, read))

    def list(self, folder: str) -> Contents | None:
        return self._retries.call(lambda: self._list(folder))

    def _fetch(self, location: str) -> bytes:
        with self._translating("read the metadata file", location):
            with self._starting:
                file = self._file_io(location).new_input(location)
            with file.open() as stream:
                check_size(stream.seek(0, os.SEEK_END))
                stream.seek(0)
                return stream.read()

    def _scan(self, location: str, read: Callable[[BinaryIO], T]) -> T:
        with self._translating("read the manifest", location):
            with self._starting:
                file = self._file_io(location).new_input(location)
            with file.open() as stream:
                return read(BufferedReader(_RawStream(stream), _READ_AHEAD))

    def _list(self, folder: str) -> Contents | None:
        with self._translating("list the folder", folder):
            with self._starting:
                list_folder = lister(self._file_io(folder), folder)
            try:
                return list_folder()
            except (FileNotFoundError, NotADirectoryError):
                return None

    def _file_io(self, location: str) -> FileIO:
        self._io = self._io or load_file_io(_with_defaults(self._settings), location)
        return self._io

    @contextmanager
    def _translating(self, action: str, location: str) -> Iterator[None]:
        try:
            yield
        except CatalogError:
            raise
        except Exception as error:  # Each FileIO lets its own client's errors through.
            explain = self._settings.explain
            message = f"Cannot {action} {explain(location)}"
            if isinstance(error, FileNotFoundError):
                raise UnreadableError(f"{message}: it does not exist.") from None
            if isinstance(error, ImportError) and location.startswith(("abfs", "wasb")):
                advice = ConfigError.missing_extra("Azure storage", "azure")
                raise UnreadableError(f"{message}. {advice}") from None
            # S3's and Azure's errors differ only in their text.
            if "NO_SUCH_BUCKET" in str(error):
                raise UnreadableError(f"{message}: no such bucket. Check the path.") from None
            if isinstance(error, PermissionError) or _REFUSED.search(str(error)):
                raise DeniedError(f"{message}: access denied. Check the storage keys.") from None
            kind = TransientError if isinstance(error, OSError) else UnreadableError
            raise kind(f"{message}: {explain(error)}.") from None


class _RawStream(RawIOBase):
    """Lets Python buffer a FileIO's stream, on which every read is a request."""

    def __init__(self, stream: InputStream) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self._stream.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)


def _with_defaults(settings: Settings) -> Settings:
    timeout = settings.timeout
    defaults = {"s3.connect-timeout": str(min(timeout, 5)), "s3.request-timeout": str(timeout)}
    # Without a region pyiceberg asks AWS about the bucket, even one on a private server.
    if "s3.endpoint" in settings and "client.region" not in settings:
        defaults["s3.region"] = os.environ.get("AWS_REGION", "us-east-1")
    return Settings(defaults, settings)
