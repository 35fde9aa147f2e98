"""A namespace's properties to the model."""

from collections.abc import Mapping

from cognee_iceberg.metadata.properties import settle
from cognee_iceberg.model import Identifier, Namespace


def parse_namespace(identifier: Identifier, properties: Mapping[str, str]) -> Namespace:
    return Namespace(identifier, *settle(properties))
