"""Replaces secrets in properties, free text and SQL, in time linear in their length.

A value is a secret if its strength (values.py) reaches the threshold that its key sets (keys.py).
labels.py and sql.py find the key that a value stands under. shapes.py and keyless.py find the
secrets that need none.

Stores hold what earlier rules let through. When the rules catch more, raise the store's format,
and the next open masks it all again.
"""

import re
from collections.abc import Mapping

from cognee_iceberg.metadata.masking.keys import setting_threshold
from cognee_iceberg.metadata.masking.sql import mask_sql
from cognee_iceberg.metadata.masking.text import mask_text
from cognee_iceberg.metadata.masking.values import Strength, strength
from cognee_iceberg.model import MASK
from cognee_iceberg.model.owners import is_owner_key

__all__ = ["mask_error", "mask_properties", "mask_sql", "mask_text", "mask_value"]

_PRINCIPAL = re.compile(r"\w++:[\w.+-]++@[\w.-]++")


def mask_error(error: object) -> str:
    """Another library's message, on one line."""
    return mask_text(" ".join(str(error).split()))


def mask_value(key: str, value: str) -> str:
    if "@" in value and is_owner_key(key) and _PRINCIPAL.fullmatch(value):
        return value
    least, masked = setting_threshold(key), mask_text(value, key)
    is_secret = least < Strength.UNREACHABLE and max(strength(value), strength(masked)) >= least
    return MASK if is_secret else masked


def mask_properties(properties: Mapping[str, str]) -> dict[str, str]:
    """Masked and in key order, so that equal properties are equal bytes."""
    return {mask_text(key): mask_value(key, properties[key]) for key in sorted(properties)}
