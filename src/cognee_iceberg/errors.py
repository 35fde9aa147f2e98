"""Every error this package raises on purpose. Each says what failed, on what, and what to do."""

from collections.abc import Iterable
from typing import ClassVar, Literal, Self

Cause = Literal["denied", "unreachable", "unreadable"]


class LakehouseError(Exception):
    """The root of the tree."""


class ConfigError(LakehouseError):
    """A setting is absent or wrong, or an extra is not installed."""

    @classmethod
    def missing_extra(cls, what: str, extra: str) -> Self:
        return cls(
            f"{what} needs the {extra!r} extra. In the project's folder, "
            f"run: pip install '.[{extra}]'"
        )


class InputError(LakehouseError):
    """An argument cannot be understood."""


class UnknownNameError(InputError):
    """No catalog, table, column or tag has this name, or several do."""

    def __init__(self, message: str, tables: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__(message)
        self.tables = sorted(tables)
        """The catalog and name of each table that the message suggests."""


class CatalogMovedError(ConfigError):
    """A catalog name points somewhere other than at its last sync."""


class CatalogError(LakehouseError):
    """The catalog or its storage gave no usable answer. This never means that a table is gone."""

    cause: ClassVar[Cause] = "unreadable"


class DeniedError(CatalogError):
    """The credentials are wrong or do not reach this far."""

    cause = "denied"


class UnreachableError(CatalogError):
    """No answer came, even after retries."""

    cause = "unreachable"


class UnreadableError(CatalogError):
    """An answer came, but it is missing, malformed or past a stated limit."""


class StoreError(LakehouseError):
    """Our own database cannot be opened or written."""


class SyncRunningError(StoreError):
    """Another sync of the same catalog holds its lock."""

    @classmethod
    def held_by(cls, catalog: str, holder: str) -> Self:
        return cls(f"Catalog {catalog!r} is being synced by {holder}. Try again when that ends.")


class EmbedderError(LakehouseError):
    """The local embedding model cannot be loaded."""


class CogneeError(LakehouseError):
    """Cognee could not be read or written. The store is intact, and the next sync catches up."""
