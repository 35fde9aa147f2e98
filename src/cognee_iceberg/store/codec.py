"""Model values to stored bytes and back.

Fields are stored by name, so a later version may add one with a default and need no migration.
"""

from typing import TypeVar

import msgspec

T = TypeVar("T")


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value)


def unpack(body: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(body, type=kind)
