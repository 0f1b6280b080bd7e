"""Opening input files, which may be compressed with gzip, bzip2 or xz whatever their names."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from json import detect_encoding
from pathlib import Path
from typing import Any, TextIO

from floortrack.common.errors import InputError

# Recordings shrink about 10 times, and those of an empty room 100 times.
MOST_EXPANSION, FREE_BYTES = 500, 64 * 2**20
_BUFFER_BYTES = 2**20
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


class CutShort(InputError):
    """A compressed file stops before its end. All that came before is sound."""


class _Counted(io.RawIOBase):
    """Counts the bytes taken, since a pipe cannot tell."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self.count = file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._file.readinto1(buffer)
        self.count += size
        return size


class _Unpacked(_Counted):
    def __init__(self, file: io.BufferedReader, opener: Any, name: str) -> None:
        self._packed, self._name = _Counted(file), name
        super().__init__(opener(io.BufferedReader(self._packed)))

    def readinto(self, buffer: Any) -> int:
        try:
            size = super().readinto(buffer)
        except EOFError:
            raise CutShort(f"{self._name} is cut short: the rest of it is lost") from None
        except (OSError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{self._name} cannot be decompressed: {error}") from None
        if self.count > max(FREE_BYTES, MOST_EXPANSION * self._packed.count):
            raise InputError(
                f"{self._name} expands over the limit of {MOST_EXPANSION} times: "
                "if it is sound, decompress it first"
            )
        return size


def unpacked(file: Any, name: str) -> io.BufferedReader:
    """A buffered binary file as it is, or its content if it is compressed."""
    for magic, opener in _OPENERS.items():
        if file.peek(len(magic)).startswith(magic):
            return io.BufferedReader(_Unpacked(file, opener, name), _BUFFER_BYTES)
    return file


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb", _BUFFER_BYTES) as file:
        yield unpacked(file, str(path))


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with (
        open_bytes(path) as file,
        io.TextIOWrapper(file, encoding(file.peek(4)), "replace") as text,
    ):
        yield text


def encoding(start: bytes) -> str:
    """UTF-8, or the UTF-16 that PowerShell and Excel write."""
    return detect_encoding(start[:4].lstrip(b"\0"))  # a log that was rotated starts with zeros


def plain_name(path: Path) -> Path:
    """Without the ending that compressing added."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".bz2", ".xz") else path
