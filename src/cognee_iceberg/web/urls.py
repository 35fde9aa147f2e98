"""The addresses of pages. A name travels in the query, where every spelling survives."""

from collections.abc import Sequence
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

from starlette.requests import Request

from cognee_iceberg.errors import InputError
from cognee_iceberg.model.names import quote, split
from cognee_iceberg.render.neighbours import Neighbour

MCP, LINEAGE_API = "/mcp", "/api/v1/lineage"
SIGN_IN, SIGN_OUT, STATIC = "/sign-in", "/sign-out", "/static"

_MOST = 1_000_000

T = TypeVar("T")
Argument = str | int | Sequence[str] | None


class Url(str):
    """Text that a template must not shorten."""


def url(path: str, /, **arguments: Argument) -> Url:
    """Empty arguments are left out."""
    given = {name: value for name, value in arguments.items() if value}
    query = urlencode(given, doseq=True, safe=":", errors="replace")
    return Url(f"{path}?{query}" if query else path)


def exact(name: str) -> str:
    """Queries strip the spaces around a name, unless they are inside backticks."""
    if name == name.strip():
        return name
    return ".".join(p if p.startswith("`") else f"`{p}`" for p in map(quote, split(name)))


def qualified(catalog: str, name: str) -> str:
    """With its catalog, so that a link still holds when another catalog gains that name."""
    return f"{catalog}:{exact(name)}" if catalog else name


def asset_url(catalog: str, name: str, page: str = "/table", **arguments: Argument) -> Url:
    """Of what lies outside the catalogs, there is only its lineage to show."""
    path = "/lineage" if page == "/table" and not catalog else page
    return url(path, name=qualified(catalog, name), **arguments)


def neighbour_url(catalog: str, neighbour: Neighbour) -> Url:
    """Its name has its catalog already, if that is another."""
    if neighbour.outside:
        return asset_url("", neighbour.name)
    if ":" in neighbour.name:
        return url("/table", name=neighbour.name)
    return asset_url(catalog, neighbour.name)


def web_link(address: str | None) -> Url | None:
    """An imported URL, if it is safe to offer as a link."""
    if not address or not address.isprintable() or address != address.strip():
        return None
    try:
        parts = urlsplit(address)
    except ValueError:
        return None
    return Url(address) if parts.scheme in ("http", "https") and parts.hostname else None


class Address:
    """The page that was asked for: its arguments, and links to itself with others."""

    def __init__(self, request: Request) -> None:
        self.path, self._arguments = request.scope["path"], request.query_params

    def get(self, name: str) -> str | None:
        """A form sends its empty fields too, and they mean nothing."""
        return self._arguments.get(name, "").replace("\0", "\ufffd") or None

    def every(self, name: str) -> list[str]:
        return self._arguments.getlist(name)

    def required(self, name: str) -> str:
        if not (value := self.get(name)):
            raise InputError(f"This page needs ?{name}= in its address.")
        return value

    def number(self, name: str, default: int, most: int = _MOST) -> int:
        text = self.get(name) or str(default)
        if not (text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= most):
            raise InputError(f"{name} must be a whole number from 1 to {most:,}.")
        return int(text)

    def changed(self, path: str = "", /, **arguments: Argument) -> Url:
        kept = {name: list(filter(None, self.every(name))) for name in self._arguments}
        return url(path or self.path, **(kept | arguments))

    def pager(self, name: str, size: int, most: int = _MOST) -> "Pager":
        return Pager(self, name, size, most)


class Pager:
    """One page of a long list. `name` is its argument in the address, and its anchor."""

    def __init__(self, address: Address, name: str, size: int, most: int) -> None:
        self._address, self.name, self.size, self.most = address, name, size, most
        self.number = address.number(name, 1, most)
        self.offset = (self.number - 1) * size
        self.end = self.offset + size

    def rows(self, every: Sequence[T]) -> Sequence[T]:
        return every[self.offset : self.end]

    def link(self, number: int) -> Url:
        page = self._address.changed(**{self.name: number if number > 1 else None})
        return Url(f"{page}#{self.name}")
