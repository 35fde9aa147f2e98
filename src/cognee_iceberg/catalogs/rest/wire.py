"""The parts of the REST specification's replies that are used."""

from typing import Any

from msgspec import UNSET, Raw, Struct, UnsetType


class CatalogConfig(Struct):
    defaults: dict[str, Any] | None = None
    overrides: dict[str, Any] | None = None
    endpoints: list[str] | None = None


class TableIdentifier(Struct):
    namespace: tuple[str, ...]
    name: str


class ListResponse(Struct, rename="kebab"):
    namespaces: list[tuple[str, ...]] | UnsetType | None = UNSET
    identifiers: list[TableIdentifier] | UnsetType | None = UNSET
    next_page_token: str | UnsetType | None = UNSET


class NamespaceResult(Struct):
    properties: dict[str, Any] | None = None


class LoadResult(Struct, rename="kebab"):
    metadata: Raw
    """Left undecoded: the parser reads it once, and only if it changed."""
    metadata_location: str | None = None


class StorageCredential(Struct):
    prefix: str
    config: dict[str, Any]


class VendingResult(Struct, rename="kebab"):
    """The parts of a `LoadResult` that are read only for access to storage."""

    metadata_location: str | None = None
    config: dict[str, Any] | None = None
    storage_credentials: list[StorageCredential] | None = None


class Identity(Struct, rename="kebab"):
    """The part of a table's or view's metadata that tells it from all others."""

    table_uuid: str | None = None
    view_uuid: str | None = None


class IdentityResult(Struct):
    metadata: Identity


class TokenResponse(Struct):
    access_token: str
    expires_in: float | None = None


class ErrorModel(Struct):
    type: str | None = None
    message: str | None = None
    status: str | int | None = None
    """Google's services name the error here, and give no `type`."""


class ErrorResult(Struct):
    """The catalog's error, OAuth2's, or a gateway's bare `message`."""

    error: ErrorModel | str | None = None
    error_description: str | None = None
    message: str | None = None
