"""Pieces of a graph as plain values, and what to write to turn one piece into another."""

from collections.abc import Iterable
from hashlib import blake2b

import msgspec

from cognee_iceberg.model import Value

CARD = "TextDocument"
PASSAGE = "DocumentChunk"
"""Cognee's own types, since a stock client searches the vectors of no other."""

INDEXED = {CARD: "name", PASSAGE: "text"}
"""For each type that has vectors, the property that Cognee stores beside them."""

PART_OF = "is_part_of"

Key = tuple[str, ...]
"""A node's type and id, or a link's relation, source and target."""
Manifest = dict[Key, bytes]
"""A digest of everything that a fragment wrote; empty where the write may not have finished."""

_encode = msgspec.msgpack.Encoder().encode
_decode_manifest = msgspec.msgpack.Decoder(Manifest).decode


# These form no cycles. Tracking them would have the collector walk all of Cognee again and again.
class GraphEdge(Value, frozen=True, gc=False):
    source: str
    relation: str
    target: str
    properties: dict[str, object] = {}

    @property
    def key(self) -> Key:
        return (self.relation, self.source, self.target)


class EmbeddingText(Value, frozen=True, gc=False):
    """The text whose embedding a card and its passages share."""

    card: str
    text: str
    table: str | None = None
    """Set on a table's own card, whose vector the search index may have."""


class GraphNode(Value, frozen=True, gc=False):
    type: str
    id: str
    properties: dict[str, object]
    edges: tuple[GraphEdge, ...] = ()
    """Each must last until one of its ends is deleted. One that may not is a fragment's link."""
    embedded: EmbeddingText | None = None
    source: str | None = None
    """The document that it quotes. Cognee deletes it along with that."""

    @property
    def key(self) -> Key:
        return (self.type, self.id)


class Fragment(Value, frozen=True):
    nodes: list[GraphNode] = []
    links: list[GraphEdge] = []


class Delta(Value, frozen=True):
    """What turns the fragment that a manifest describes into another."""

    nodes: list[GraphNode]
    edges: list[GraphEdge]
    delete: list[Key]
    replaced: list[Key]
    """The nodes that are written over."""
    manifest: Manifest


class GraphScope(Value, frozen=True):
    """One catalog in one dataset. Without access control, all datasets share one graph."""

    dataset: str
    catalog: str

    def id(self, *parts: object) -> str:
        """A UUID for one thing of this catalog. Cognee's own ids would ignore case."""
        h = blake2b(_encode((self, parts)), digest_size=16, person=b"cognee-iceberg").hexdigest()
        return f"{h[:8]}-{h[8:12]}-8{h[13:16]}-8{h[17:20]}-{h[20:]}"


def delta(old: Manifest, new: Fragment) -> Delta:
    manifest: Manifest = {}
    nodes: list[GraphNode] = []
    edges: list[GraphEdge] = []
    for key, node in {node.key: node for node in new.nodes}.items():
        own, wiring = _digest((node.properties, node.embedded)), _digest(node.edges)
        manifest[key], before = own + wiring, old.get(key, b"")
        if not before.startswith(own):
            nodes.append(node)
        if not before.endswith(wiring):
            edges += node.edges
    for key, link in {link.key: link for link in new.links}.items():
        manifest[key] = _digest(link)
        if old.get(key) != manifest[key]:
            edges.append(link)
    delete = [key for key in old if key not in manifest]
    return Delta(nodes, edges, delete, [node.key for node in nodes if node.key in old], manifest)


def unconfirmed(keys: Iterable[Key]) -> Manifest:
    """A manifest of things that may or may not exist: each will be rewritten or deleted."""
    return dict.fromkeys(keys, b"")


def unfinished(keys: Iterable[Key]) -> tuple[str, bytes]:
    """The ledger's row for an entry that is about to be written."""
    return "", pack(unconfirmed(keys))


def collection(type: str) -> str:
    return f"{type}_{INDEXED[type]}"


def node_ids(keys: Iterable[Key], type: str | None = None) -> list[str]:
    return [key[1] for key in keys if len(key) == 2 and type in (None, key[0])]


def pack(manifest: Manifest) -> bytes:
    return _encode(manifest)


def unpack(body: bytes | None) -> Manifest:
    return _decode_manifest(body) if body else {}


def _digest(item: object) -> bytes:
    return blake2b(_encode(item), digest_size=8).digest()
