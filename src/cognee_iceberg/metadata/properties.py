"""What engines mean by their properties."""

import re
from collections.abc import Mapping

from cognee_iceberg.metadata.masking import mask_properties

_DESCRIPTION = ("comment", "description")
_OWNER = ("owner", "hive.metastore.table.owner", "hive.metastore.database.owner")

# These move with every commit, or with commits to other tables, and say nothing of structure.
_VOLATILE = re.compile(r"nessie\.commit\.|transient_lastDdlTime$|kafka\.connect\.offsets")


def settle(raw: Mapping[str, str]) -> tuple[dict[str, str], str | None, str | None]:
    """The masked, lasting properties, with the description and the owner that they give."""
    properties = mask_properties({k: v for k, v in raw.items() if not _VOLATILE.match(k)})
    folded = {key.lower(): value.strip() for key, value in properties.items()}
    description = next(filter(None, map(folded.get, _DESCRIPTION)), None)
    owner = next(filter(None, map(folded.get, _OWNER)), None)
    return properties, description, owner


def restates_a_field(key: str) -> bool:
    """Whether a property is the source of `description` or `owner`."""
    return key.lower() in (*_DESCRIPTION, *_OWNER)
