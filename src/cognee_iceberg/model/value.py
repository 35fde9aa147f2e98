"""The base of every model type, and the digest that tells whether one changed."""

from hashlib import blake2b

import msgspec

_canonical = msgspec.msgpack.Encoder(order="deterministic").encode


class Value(msgspec.Struct, frozen=True, gc=False):
    """Immutable and free of cycles, so the garbage collector need not track millions of them."""


def fingerprint(*values: object) -> str:
    """A digest that is equal for equal values, in any process."""
    return blake2b(_canonical(values), digest_size=12).hexdigest()
