"""What a user means by a path or a storage URL."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from cognee_iceberg.catalogs.storage import is_local, is_on_storage, local_path
from cognee_iceberg.errors import ConfigError


def is_place(uri: str) -> bool:
    """Whether a uri is a path or a storage URL, and so no catalog's."""
    if not is_local(uri):
        return is_on_storage(uri)
    # Hive's layout calls a namespace's folder `NAME.db`, too.
    return not uri.endswith((".db", ".sqlite")) or Path(absolute(uri)).is_dir()


def looks_like_place(name: str) -> bool:
    """Whether a place was given where a catalog's name goes."""
    return bool(re.search(r"^[.~]|[/\\]|\.json(\.gz)?$", name)) and is_place(name)


def absolute(uri: str) -> str:
    """One spelling for each place: a real path, or a URL without a slash at its end."""
    if not is_local(uri):
        if not (parts := urlsplit(uri)).netloc or parts.password or parts.query:
            raise ConfigError(
                f"A folder's uri is {parts.scheme}://BUCKET/PATH. Give its keys as properties."
            )
        return re.sub("^s3[an]:", "s3:", uri).rstrip("/")
    try:
        path = Path(local_path(uri)).expanduser()
        # Iceberg does not percent-encode a location, but browsers and `Path.as_uri` do.
        if uri.startswith("file:") and not path.exists():
            path = Path(unquote(str(path)))
        # A linked file stays in the table's folder, wherever it leads.
        return (path.parent.resolve() / path.name if path.is_file() else path.resolve()).as_posix()
    except (OSError, RuntimeError, ValueError) as error:
        raise ConfigError(f"The uri is not a usable path: {error}.") from None


def catalog_name(uri: str) -> str:
    """For a place that was given no name: that of its folder, or of its table's."""
    return parent_and_name(re.sub(r"/metadata(/[^/]+\.json(\.gz)?)?$", "", absolute(uri)))[1]


def parent_and_name(place: str) -> tuple[str, str]:
    parent, _, name = place.rpartition("/")
    return parent, name
