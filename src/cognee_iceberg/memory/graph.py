"""Pieces of a graph as plain values, and what to write to turn one piece into another."""

from collections.abc import Iterable
from hashlib import blake2b

import msgspec

from cognee_iceberg.model import Value

CARD = "TextDocument"
PASSAGE = "DocumentChunk"
"""Cognee's own types, since a stock client searches the vectors of no other."""

PART_OF = "is_part_of"

Key = tuple[str, ...]
"""A node's type and id, or a link's relation, source and target."""
Manifest = dict[Key, bytes]
"""A digest of everything that a fragment wrote; empty where the write may not have finished."""

_encode = msgspec.msgpack.Encoder().encode
_decode_manifest = msgspec.msgpack.Decoder(Manifest).decode


class Edge(Value, frozen=True):
    source: str
    relation: str
    target: str
    properties: dict[str, object] = {}

    @property
    def key(self) -> Key:
        return (self.relation, self.source, self.target)


class Cue(Value, frozen=True):
    """The text whose embedding a card and its passages share."""

    card: str
    text: str
    table: str | None = None
    """Set where the search index embeds the same text for this table."""


class Node(Value, frozen=True):
    type: str
    id: str
    properties: dict[str, object]
    edges: tuple[Edge, ...] = ()
    """Each must last until one of its ends is deleted. One that may not is a fragment's link."""
    cue: Cue | None = None

    @property
    def key(self) -> Key:
        return (self.type, self.id)


class Fragment(Value, frozen=True):
    nodes: list[Node] = []
    links: list[Edge] = []


class Delta(Value, frozen=True):
    """What turns the fragment that a manifest describes into another."""

    write: Fragment
    delete: list[Key]
    replaced: list[Key]
    """What is written over."""
    manifest: Manifest


class Scope(Value, frozen=True):
    """One catalog in one dataset. Without access control, Cognee keeps all datasets in one graph."""

    dataset: str
    catalog: str

    def id(self, *parts: object) -> str:
        """A UUID for one thing of this catalog. Cognee's own ids ignore case, and Iceberg does not."""
        h = blake2b(_encode((self, parts)), digest_size=16, person=b"cognee-iceberg").hexdigest()
        return f"{h[:8]}-{h[8:12]}-8{h[13:16]}-8{h[17:20]}-{h[20:]}"


def delta(old: Manifest, new: Fragment) -> Delta:
    nodes = {node.key: node for node in new.nodes}
    links = {link.key: link for link in new.links}
    manifest = {key: _digest(item) for items in (nodes, links) for key, item in items.items()}
    write = Fragment(
        [node for key, node in nodes.items() if old.get(key) != manifest[key]],
        [link for key, link in links.items() if old.get(key) != manifest[key]],
    )
    return Delta(
        write,
        [key for key in old if key not in manifest],
        [key for key, digest in old.items() if manifest.get(key, digest) != digest],
        manifest,
    )


def in_doubt(keys: Iterable[Key]) -> Manifest:
    """A manifest of things that may or may not exist: each will be rewritten or deleted."""
    return dict.fromkeys(keys, b"")


def node_ids(keys: Iterable[Key], type: str | None = None) -> list[str]:
    return [key[1] for key in keys if len(key) == 2 and type in (None, key[0])]


def pack(manifest: Manifest) -> bytes:
    return _encode(manifest)


def unpack(body: bytes | None) -> Manifest:
    return _decode_manifest(body) if body else {}


def _digest(item: Node | Edge) -> bytes:
    return blake2b(_encode(item), digest_size=8).digest()
