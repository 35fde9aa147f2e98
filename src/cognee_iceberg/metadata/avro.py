"""Streams chosen fields out of an Avro file, within limits.

pyiceberg decodes the records. Its own file reader holds the whole file, inflates blocks of any
size and trusts every length, so the blocks are read here and its decoder is checked.
"""

import bz2
import json
import zlib
from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from typing import Any, BinaryIO

from pyiceberg.avro.decoder import new_decoder
from pyiceberg.avro.resolver import resolve_reader
from pyiceberg.schema import Schema, index_by_id
from pyiceberg.types import FixedType, LongType, NestedField, StructType, UnknownType
from pyiceberg.utils.schema_conversion import AvroSchemaConversion

from cognee_iceberg.errors import UnreadableError

MAX_BLOCK_BYTES = 32 * 2**20
MAX_FILE_BYTES = 1024 * 2**20
"""Both limits hold before and after decompression."""

_MAGIC, _SYNC_SIZE = b"Obj\x01", 16
_PARTITION = 102

Fields = tuple["int | tuple[int, Fields]", ...]
"""Field ids. A pair is a nested record's id with the fields to take from it."""


def records(stream: BinaryIO, fields: Fields, keys: Container[int] = ()) -> Iterator[list[Any]]:
    """Each record as a list that begins with these fields, with None for those the file lacks.

    Maps to bytes, which hold a manifest's bounds, keep only the given `keys`.
    """
    file = _Container(stream)
    read = _reader(file.header.get(b"avro.schema", b""), fields)
    for count, block in file.blocks():
        decoder = _CheckedDecoder(block, keys)
        for _ in range(decoder.checked(count)):
            yield read(decoder)
        if decoder.tell() != len(block):
            raise ValueError("a block has the wrong length")


class _Container:
    def __init__(self, stream: BinaryIO) -> None:
        self._read, self._total = stream.read, 0
        if stream.read(len(_MAGIC)) != _MAGIC:
            raise UnreadableError("it is not an Avro file, or it is encrypted")
        self.header: dict[bytes, bytes] = {}
        while count := self._long():
            if count < 0:
                self._long()  # The size in bytes follows a negative count.
            for _ in range(abs(count)):
                key = self._bytes()
                self.header[key] = self._bytes()
                self._spend(2 + len(key) + len(self.header[key]))
        self._sync = stream.read(_SYNC_SIZE)
        if len(self._sync) < _SYNC_SIZE:
            raise EOFError

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Each block's number of records, and its content."""
        decompress = _CODECS.get(self.header.get(b"avro.codec", b"null"))
        if not decompress:
            raise UnreadableError("it is compressed with an unknown codec")
        while first := self._read(1):
            count, packed = self._long(first), self._bytes()
            if self._read(_SYNC_SIZE) != self._sync:
                raise ValueError("a block lacks its marker")
            block = decompress(packed)
            _check_block(len(block))
            self._spend(max(len(block), len(packed) + _SYNC_SIZE))
            yield count, block

    def _spend(self, size: int) -> None:
        self._total += size
        if self._total > MAX_FILE_BYTES:
            raise UnreadableError(f"it holds more than the limit of {MAX_FILE_BYTES >> 20} MiB")

    def _bytes(self) -> bytes:
        _check_block(size := self._long())
        if size < 0 or len(content := self._read(size)) < size:
            raise EOFError
        return content

    def _long(self, first: bytes = b"") -> int:
        value = _varint(self._read, first)
        return (value >> 1) ^ -(value & 1)


def _varint(read: Callable[[int], bytes], first: bytes = b"") -> int:
    value = 0
    for shift in range(0, 64, 7):
        [byte], first = first or read(1), b""
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("a number has no end")


def _check_block(size: int) -> None:
    if size > MAX_BLOCK_BYTES:
        raise UnreadableError(f"it has a block over the limit of {MAX_BLOCK_BYTES >> 20} MiB")


def _snappy(packed: bytes) -> bytes:
    import pyarrow

    stream = pyarrow.BufferReader(packed)
    _check_block(size := _varint(stream.read))
    block: bytes = pyarrow.decompress(packed[:-4], size, "snappy", asbytes=True)
    if zlib.crc32(block) != int.from_bytes(packed[-4:]):
        raise ValueError("a block has the wrong checksum")
    return block


def _zstandard(packed: bytes) -> bytes:
    from zstandard import ZstdDecompressor

    stream, block = ZstdDecompressor().stream_reader(packed), bytearray()
    while len(block) <= MAX_BLOCK_BYTES and (piece := stream.read(1 << 16)):
        block += piece
    return bytes(block)


_CODECS: dict[bytes, Callable[[bytes], bytes]] = {
    b"null": bytes,
    b"deflate": lambda packed: zlib.decompressobj(-15).decompress(packed, MAX_BLOCK_BYTES + 1),
    b"bzip2": lambda packed: bz2.BZ2Decompressor().decompress(packed, MAX_BLOCK_BYTES + 1),
    b"snappy": _snappy,
    b"zstandard": _zstandard,
}


class _CheckedDecoder:
    """pyiceberg's compiled decoder reads past its buffer when a length is wrong. This cannot."""

    def __init__(self, block: bytes, keys: Container[int]) -> None:
        self._size, self._keys = len(block), keys
        # Each zero ends a number, so a run of numbers that starts in the block ends in the padding.
        self._decoder: Any = new_decoder(block + bytes(len(block) + 16))
        self.tell = self._decoder.tell
        # This one does stop at the end of the buffer.
        self.read_int = self.skip_int = self._decoder.read_int

    def checked(self, size: int) -> int:
        if not 0 <= size <= self._size - self.tell():
            raise EOFError
        return size

    def read(self, size: int) -> bytes:
        content: bytes = self._decoder.read(self.checked(size))
        return content

    def read_ints(self, count: int) -> Any:
        return self._decoder.read_ints(self.checked(count))

    def read_bytes(self) -> bytes:
        return self.read(self.read_int())

    def read_int_bytes_dict(self, count: int, into: dict[int, bytes]) -> None:
        read_int, skip, keys, most = self.read_int, self._decoder.skip, self._keys, self._size
        for _ in range(self.checked(count)):
            key, size = read_int(), read_int()
            if key in keys or not 0 <= size <= most:
                into[key] = self.read(size)
            else:
                skip(size)
        self.checked(0)

    def read_boolean(self) -> bool:
        return self.read(1) == b"\1"

    def read_float(self) -> bytes:
        return self.read(4)

    def read_double(self) -> bytes:
        return self.read(8)

    # Text and floats occur only as partition values, which are compared and never interpreted.
    skip, read_utf8, skip_utf8, skip_bytes = read, read_bytes, read_bytes, read_bytes
    skip_boolean, skip_float, skip_double = read_boolean, read_float, read_double


@lru_cache(maxsize=64)
def _reader(schema_text: bytes, fields: Fields) -> Callable[[Any], Any]:
    schema = AvroSchemaConversion().avro_to_iceberg(json.loads(schema_text, object_hook=_plain))
    every = index_by_id(schema)
    # A list of values that take no bytes could be of any length.
    hollow = (StructType(), FixedType(0), UnknownType())
    if any(field.field_type in hollow for id, field in every.items() if id != _PARTITION):
        raise ValueError("a field is empty")
    as_lists: Any = dict.fromkeys((-1, *every), lambda *values: list(values))
    return resolve_reader(schema, Schema(*_chosen(schema.as_struct(), fields)), as_lists).read


def _plain(node: dict[str, Any]) -> dict[str, Any] | str:
    """A type without its logical type, of which pyiceberg knows only some."""
    if node.get("logicalType", "map") == "map":
        return node
    del node["logicalType"]
    return node if node["type"] == "fixed" else node["type"]


def _chosen(record: Any, fields: Fields) -> Iterator[NestedField]:
    wanted = dict(field if isinstance(field, tuple) else (field, ()) for field in fields)
    for id, inner in wanted.items():
        kind = found.field_type if (found := record.field(id)) else LongType()
        yield NestedField(id, str(id), StructType(*_chosen(kind, inner)) if inner else kind)
    # pyiceberg cannot leave a map or a list out.
    yield from (f for f in record.fields if not (f.field_type.is_primitive or f.field_id in wanted))
