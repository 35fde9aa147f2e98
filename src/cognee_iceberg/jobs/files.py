"""The files that an import reads."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import file_digest
from pathlib import Path

from cognee_iceberg.errors import InputError
from cognee_iceberg.home import PathLike
from cognee_iceberg.model import fingerprint
from cognee_iceberg.text import listed


def find_files(paths: Iterable[PathLike], *suffixes: str) -> list[Path]:
    """The files given, and those with these suffixes below the folders given, in order."""
    found: dict[Path, None] = {}
    for path in (Path(each).expanduser() for each in paths):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        inside = [
            file
            for file in (path.rglob("*") if path.is_dir() else ())
            if file.suffix.lower() in suffixes
            and file.is_file()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        if path.is_dir() and not inside:
            raise InputError(f"The folder {path} holds no file that ends in {listed(suffixes)}.")
        found |= dict.fromkeys(sorted(inside) or [path])
    if not found:
        raise InputError("Give at least one file or folder.")
    return list(found)


@contextmanager
def reading(path: Path, most_bytes: int | None = None) -> Iterator[None]:
    """Refuses a file that is too large, and explains why one cannot be read."""
    try:
        if most_bytes and path.stat().st_size > most_bytes:
            raise InputError(f"{path} is larger than the limit of {most_bytes >> 20:,} MiB.")
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it in that encoding.") from error


def digest_files(files: Iterable[Path], most_bytes: int) -> str:
    """Equal for the same files with the same content."""
    digests = []
    for path in files:
        with reading(path, most_bytes), path.open("rb") as file:
            digests.append((str(path.resolve()), file_digest(file, "sha256").digest()))
    return fingerprint(digests)
