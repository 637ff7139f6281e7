"""From a path to bytes and text. The path `-` is standard input."""

import gzip
import sys
import zlib
from pathlib import Path

from pra.compiler.errors import Error


def origin_of(path: str | Path) -> str:
    return "standard input" if path == "-" else str(path)


def read_bytes(path: str | Path) -> bytes:
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise Error(f"cannot read {origin_of(path)}: {cause}") from None


def read_text(path: str | Path, encoding: str = "utf-8") -> str:
    """The file's text, with no byte-order mark and with `\\n` for line ends."""
    content = read_bytes(path)
    fix = "Name its encoding, as in --encoding cp1252 or --encoding utf-16."
    try:
        text = content.decode(encoding)
    except LookupError:
        raise Error(f"there is no encoding called {encoding}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Error(f"{origin_of(path)}, line {line}: not {encoding} text", fix=fix) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Error(f"{origin_of(path)}, line {line}: a zero byte is not text", fix=fix)
    return text.removeprefix("\ufeff").replace("\r\n" if "\n" in text else "\r", "\n")
