"""What engines mean by their properties."""

import re
from collections.abc import Mapping

from cognee_iceberg.metadata.masking import mask_properties
from cognee_iceberg.model import Identifier, Namespace
from cognee_iceberg.model.owners import owner_in
from cognee_iceberg.model.table import DESCRIPTION_KEYS

# These move with commits to other tables too, or say nothing to a person.
_IGNORED = re.compile(r"nessie\.commit\.|transient_lastDdlTime$|kafka\.connect\.offsets")
_MOVING = re.compile(
    r"""(?: delta-(?:version|timestamp) | num(?:Rows|Files) | (?:total|rawData)Size
          | .*water[._-]?mark
          | (?:.*[._-])?last[._-]?(?:run|load|updat|sync|commit|process|modif|refresh|ingest).* )$
    """,
    re.VERBOSE | re.IGNORECASE,
)


def read_properties(raw: Mapping[str, str]) -> tuple[dict[str, str], str | None, str | None]:
    """The masked properties, with the description and the owner that they give."""
    properties = mask_properties({k: v for k, v in raw.items() if not _IGNORED.match(k)})
    folded = {key.lower(): value.strip() for key, value in properties.items()}
    description = next(filter(None, map(folded.get, DESCRIPTION_KEYS)), None)
    return properties, description, owner_in(properties)


def is_progress_marker(key: str, value: str) -> bool:
    """Whether a property is plainly a counter or a time that moves with the commits."""
    return value[:1].isdigit() and bool(_MOVING.match(key[-200:]))


def parse_namespace(identifier: Identifier, properties: Mapping[str, str]) -> Namespace:
    return Namespace(identifier, *read_properties(properties))
