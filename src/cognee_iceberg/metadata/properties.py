"""What engines mean by their properties."""

import re
from collections.abc import Mapping

from cognee_iceberg.metadata.masking import mask_properties
from cognee_iceberg.model.table import DESCRIPTION_KEYS, OWNER_KEYS

# These move with every commit, or with commits to other tables, and say nothing of structure.
_VOLATILE = re.compile(r"nessie\.commit\.|transient_lastDdlTime$|kafka\.connect\.offsets")


def settle(raw: Mapping[str, str]) -> tuple[dict[str, str], str | None, str | None]:
    """The masked, lasting properties, with the description and the owner that they give."""
    properties = mask_properties({k: v for k, v in raw.items() if not _VOLATILE.match(k)})
    folded = {key.lower(): value.strip() for key, value in properties.items()}
    description = next(filter(None, map(folded.get, DESCRIPTION_KEYS)), None)
    owner = next(filter(None, map(folded.get, OWNER_KEYS)), None)
    return properties, description, owner
