"""Reading whole lines: many at once when input is plentiful, and at once when it is slow."""

import codecs
import gzip
import os
import select
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pra.compiler.errors import Error

BLOCK_BYTES = 4 << 20
LONGEST_LINE = 64 << 20


@dataclass(frozen=True)
class Block:
    first: int  # the number of its first line, from 1
    content: bytes  # each line ends in a line feed

    @cached_property
    def size(self) -> int:
        return self.content.count(b"\n")

    def numbered(self) -> Iterator[tuple[int, bytes]]:
        """The lines that are not blank."""
        lines = enumerate(self.content.split(b"\n"), self.first)
        return ((number, line) for number, line in lines if line.strip())

    def split(self, lines: int) -> tuple["Block", "Block"]:
        rest = self.content.split(b"\n", lines)[-1]
        head = self.content[: len(self.content) - len(rest)]
        return Block(self.first, head), Block(self.first + lines, rest)


def name_of(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    return "the stream"


def blocks(source: Any, skip: int = 0) -> Iterator[Block]:
    """The lines after the first `skip` of a path, of `-`, or of a file open for bytes."""
    first = 1
    for content in _whole_lines(source):
        block = Block(first, content.removeprefix(codecs.BOM_UTF8) if first == 1 else content)
        first += block.size
        if first > skip + 1:
            yield block.split(skip + 1 - block.first)[1] if block.first <= skip else block
    if first <= skip:
        raise Error(
            f"{name_of(source)} has {first - 1:,} lines, but {skip:,} were read before",
            fix="Resume only on the same input. For new input, leave `resume` out.",
        )


def _whole_lines(source: Any) -> Iterator[bytes]:
    try:
        with _opened(source) as file:
            rest = b""
            while chunk := _available(file):
                lines, feed, rest = (rest + chunk).rpartition(b"\n")
                if feed:
                    yield lines + feed
                if len(rest) > LONGEST_LINE:
                    raise Error(f"{name_of(source)} has a line of over {LONGEST_LINE >> 20} MB")
            if rest:
                yield rest + b"\n"
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise Error(f"cannot read {name_of(source)}: {cause}") from None


def _opened(source: Any) -> Any:
    if isinstance(source, str | os.PathLike) and source != "-":
        return (gzip.open if os.fspath(source).endswith(".gz") else open)(source, "rb")
    file = sys.stdin.buffer if source == "-" else getattr(source, "buffer", source)
    if not hasattr(file, "read1"):
        fix = 'Give a path, or a file opened with "rb".'
        raise Error(f"cannot read lines from a {type(source).__name__}", fix=fix)
    return nullcontext(file)


def _available(file: Any) -> bytes:
    """Waits for the first bytes only."""
    if file.seekable():
        return bytes(file.read(BLOCK_BYTES))
    chunks = [file.read1(BLOCK_BYTES)]
    size = len(chunks[0])
    # A pipe holds little, so a writer that has filled it gets a moment to fill it again.
    while len(chunks[-1]) >= 4096 and size < BLOCK_BYTES and select.select([file], [], [], 1e-3)[0]:
        chunks.append(file.read1(BLOCK_BYTES))
        size += len(chunks[-1])
    return b"".join(chunks)
