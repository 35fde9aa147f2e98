"""The base of every model type, and the digest that tells whether one changed."""

from hashlib import blake2b

import msgspec

_canonical = msgspec.msgpack.Encoder(order="deterministic").encode


class Value(msgspec.Struct, frozen=True):
    """Immutable, and equal to any other with the same fields."""


def fingerprint(*values: object) -> str:
    """A digest that is equal for equal values, in any process."""
    return blake2b(_canonical(values), digest_size=12).hexdigest()
