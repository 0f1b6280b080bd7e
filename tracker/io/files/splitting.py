"""Cuts a capture into its JSON messages, however the tool that saved it laid them out.

They may stand one on a line, be indented, follow each other at once, or be the items of an array.
What a tool prints before a message, such as its topic or a time, is passed over.
"""

import io
import re
from codecs import iterdecode
from collections.abc import Iterator
from itertools import chain

from floortrack.common.inputs import encoding
from floortrack.tracker.io.wire.limits import MAX_PAYLOAD_BYTES

Numbered = tuple[int, bytes]  # a message, after the number of the line on which it starts

# Without each (?!), Python before 3.11.5 goes on from inside a repetition that has failed.
_TO_BRACE = re.compile(rb'(?:[^{}"]++|"(?:[^"\\\n]++|\\.|(?!))*+"|(?!))*+([{}])?')
_FILLER = b" \t\r\n,[]-\0\x1e\xef\xbb\xbf"  # also RFC 7464's separator, and a byte-order mark
_OPENING, _ENDS = re.compile(rb"([ \t]{0,40})\{\r?\n"), (b"}\n", b"}\r\n")
_BRACE = ord("{")
_PIECE_BYTES = 2**22  # a longer message is scanned piece by piece


def split_messages(file: io.BufferedReader) -> Iterator[Numbered]:
    """Each as soon as it is whole. What is no message is passed on too, for the decoder to refuse.

    A damaged message ends where the next begins, and one over the size limit is cut just past it.
    """
    scanner, number, block = _Scanner(), 1, b""
    for chunk in chain(chunks(file), [b""]):
        block, at = block + (chunk or b"\n"), 0
        while at < len(block):
            end = block.find(b"\n", at) + 1
            if scanner.one_a_line and block[at] == _BRACE and block.endswith(_ENDS, at, end):
                yield number, block[at:end]
                at, number = end, number + 1
                continue
            if scanner.idle and (opening := _OPENING.match(block, at)):
                # An indented message ends at the next brace that is indented like its first.
                brace = re.compile(rb"\n%b[{}]" % opening[1]).search(block, at)
                if brace and brace[0].endswith(b"}"):
                    yield number, block[at : brace.end()]
                    at, number = brace.end(), number + block.count(b"\n", at, brace.end())
                    continue
                end = end if brace or not chunk else 0
            if not end and len(block) - at < _PIECE_BYTES:
                break  # for the rest of it
            end = block.find(b"\n", at) + 1 or len(block)
            yield from scanner.feed(block[at:end], number)
            at, number = end, number + (block[end - 1] == ord("\n"))
        block = block[at:]
    yield from scanner.abandon()


def chunks(file: io.BufferedReader) -> Iterator[bytes]:
    """In UTF-8, and without waiting for more than has come."""
    codec = encoding(file.peek(4))
    raw = iter(lambda: file.read1(_PIECE_BYTES // 16), b"")
    if codec.startswith("utf-8"):
        return raw
    return (text.encode() for text in iterdecode(raw, codec, "replace"))


class _Scanner:
    """Counts the braces that stand outside strings."""

    def __init__(self) -> None:
        self.one_a_line = False  # the last line was one whole message, so the next needs no scan
        self._held = bytearray()  # the open message, or what has come since the last
        self._scanned = self._depth = self._first_line = 0
        self._indent = self._first_indent = self._found_in_line = 0
        self._fresh_line, self._skipping = True, False

    @property
    def idle(self) -> bool:
        return self._fresh_line and not self._depth

    def feed(self, piece: bytes, number: int) -> Iterator[Numbered]:
        if self._fresh_line:
            text = piece.lstrip(b" \t")
            self._indent, self._found_in_line = len(piece) - len(text), 0
            if self._indent <= self._first_indent and text.startswith(b"{"):
                yield from self.abandon()
        self._fresh_line = piece.endswith(b"\n")
        if not self._depth:
            self._first_line, self._first_indent = number, self._indent
        if not self._skipping:
            self._held += piece
            yield from self._scan(number)
            if len(self._held) > MAX_PAYLOAD_BYTES:
                yield self._first_line, bytes(self._held[: MAX_PAYLOAD_BYTES + 1])
                self._held.clear()
                self._skipping = True
        if self.idle:
            yield from self.abandon()
        self.one_a_line = self.idle and self._found_in_line == 1

    def abandon(self) -> Iterator[Numbered]:
        if self._held.strip(_FILLER):
            yield self._first_line, bytes(self._held)
        self._held.clear()
        self._scanned, self._depth, self._skipping = 0, 0, False

    def _scan(self, number: int) -> Iterator[Numbered]:
        held = self._held
        while (match := _TO_BRACE.match(held, self._scanned)) and (brace := match[1]):
            self._scanned = end = match.end()
            if self._depth:
                self._depth += 1 if brace == b"{" else -1
                if not self._depth:
                    yield self._first_line, bytes(held[:end])
                    del held[:end]
                    self._scanned, self._found_in_line = 0, self._found_in_line + 1
            elif brace == b"{" and b'"' not in held[max(end - 1000, 0) : end]:  # not a torn tail
                del held[: end - 1]
                self._scanned, self._depth = 1, 1
                self._first_line, self._first_indent = number, self._indent
        # A string may go on in the line's next piece, but not in the next line.
        self._scanned = len(held) if self._fresh_line or not match else match.end()
