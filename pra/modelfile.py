"""The container of a saved model: a JSON header and plain arrays, under one checksum.

docs/guarantees.md gives the layout.
"""

import hashlib
import json
import mmap
import os
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from pra.compiler.bag import Array
from pra.compiler.errors import Error
from pra.files.atomic import replacing

FORMAT = 1
MAPPED_FROM = 16 << 20  # bytes; a smaller file is read whole

_MAGIC = b"PDATALOG"
_PREFIX = struct.Struct("<8sQQQ")  # the magic, the format, the header's and the file's length
_CHECKSUM = hashlib.sha256().digest_size
_ALIGNMENT = 64
_TYPES = ("<i4", "<u4", "<i8", "<f8", "<c16")


class Damaged(Exception):
    """What is wrong with a model file's contents."""


def write(path: str, header: dict[str, Any], arrays: Sequence[Array]) -> None:
    arrays = [_storable(array) for array in arrays]
    listed = [[array.dtype.str, len(array)] for array in arrays]
    text = json.dumps({**header, "arrays": listed}, allow_nan=False).encode()
    pieces: list[Any] = [text]
    end = _PREFIX.size + len(text)
    for array in arrays:
        pieces += [bytes(-end % _ALIGNMENT), array.view(np.uint8).data]
        end += -end % _ALIGNMENT + array.nbytes
    checksum = hashlib.sha256()
    with replacing(path) as file:
        for piece in (_PREFIX.pack(_MAGIC, FORMAT, len(text), end + _CHECKSUM), *pieces):
            checksum.update(piece)
            file.write(piece)
        file.write(checksum.digest())


def read(path: str) -> tuple[dict[str, Any], list[Array]]:
    """The header, and the arrays, which are read-only views of the file."""
    content = _content(path)
    if content[: len(_MAGIC)] != _MAGIC:
        raise Error(f"{path} is not a saved model", fix="`pra fit` and `model.save` make those.")
    if len(content) < _PREFIX.size + _CHECKSUM:
        raise Damaged(f"it is cut short after {len(content)} bytes")
    _, format, header_length, length = _PREFIX.unpack_from(content)
    if format > FORMAT:
        raise Error(
            f"{path} has the model format {format}, but this pdatalog reads only up to {FORMAT}",
            fix="Upgrade pdatalog.",
        )
    if len(content) != length:
        fault = "is cut short" if len(content) < length else "is too long"
        raise Damaged(f"it {fault}, with {len(content):,} bytes for {length:,}")
    body = content[:-_CHECKSUM]
    if hashlib.sha256(body).digest() != content[-_CHECKSUM:]:
        raise Damaged("it has been altered, as its checksum shows")
    end = _PREFIX.size + header_length
    try:
        header = json.loads(bytes(body[_PREFIX.size : end]))
    except (ValueError, RecursionError):
        raise Damaged("its header is not JSON") from None
    arrays = []
    for entry in field(header, "arrays", list):
        match entry:
            case [str(kind), int(count)] if kind in _TYPES and count >= 0:
                start = end + -end % _ALIGNMENT
                end = start + count * np.dtype(kind).itemsize
            case _:
                raise Damaged(f"it lists an array as {entry!r:.60}")
        if end > len(body):
            raise Damaged("an array goes past its end")
        arrays.append(np.frombuffer(body[start:end], kind))
    return header, arrays


def is_model(path: str) -> bool:
    """Whether there is a file that starts as a model's does."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def field(record: Any, name: str, kind: Any) -> Any:
    """A member of a JSON object, which must be of this type."""
    if not isinstance(record, dict) or not isinstance(record.get(name), kind):
        raise Damaged(f"its `{name}` is missing or of the wrong kind")
    return record.get(name)


def _storable(array: Array) -> Array:
    kind = array.dtype.newbyteorder("<").str
    return np.ascontiguousarray(array, kind if kind in _TYPES else "<i8")


def _content(path: str) -> memoryview:
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size < MAPPED_FROM:
                return memoryview(file.read(MAPPED_FROM))
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
