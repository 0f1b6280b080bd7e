"""Cuts a capture of ONVIF's XML into its `Frame` elements, each of which is a message.

It may be one document, or the many that a metadata stream sends one after another.
"""

import io
import re
from collections.abc import Iterator

from floortrack.common.inputs import encoding
from floortrack.tracker.io.files.splitting import Numbered, chunks
from floortrack.tracker.io.wire.limits import MAX_PAYLOAD_BYTES

_PREFIX = r"(?:[\w.-]{1,64}:)?"
_BEGINS = re.compile(rf"[^{{]*?<(\?xml|{_PREFIX}(MetadataStream|VideoAnalytics|Frame)[\s>])")
_TAG = re.compile(rf"<!--|-->|<(/?){_PREFIX}Frame(?:\s[^<>]{{0,4000}}?)?(/?)>".encode())
_LONGEST_TAG = 4096


def holds_xml(file: io.BufferedReader) -> bool:
    start = file.peek(_LONGEST_TAG)[:_LONGEST_TAG]
    return bool(_BEGINS.match(start.decode(encoding(start), "replace")))


def split_frames(file: io.BufferedReader) -> Iterator[Numbered]:
    """Each after the number of its line, as soon as it is whole.

    A damaged one ends where the next begins, and one over the size limit is cut just past it.
    """
    held, scanned, line = bytearray(), 0, 1  # `held` starts at that line
    inside = commented = False

    def take(end: int) -> Numbered:
        nonlocal line, scanned
        taken = line, bytes(held[:end])
        line, scanned = line + held.count(b"\n", 0, end), max(scanned - end, 0)
        del held[:end]
        return taken

    for piece in chunks(file):
        held += piece
        while tag := _TAG.search(held, scanned):
            start, scanned, closes, empty = *tag.span(), tag[1], tag[2]
            if commented or closes is None:
                commented = tag[0] == b"<!--" or (commented and tag[0] != b"-->")
                continue
            if not closes:
                before = take(start)
                if inside:
                    yield before
            if (closes and inside) or empty:
                yield take(scanned)
            inside = not (closes or empty)
        scanned = max(scanned, len(held) - _LONGEST_TAG)
        if inside and len(held) > MAX_PAYLOAD_BYTES:
            yield line, bytes(held[: MAX_PAYLOAD_BYTES + 1])
            inside = False
        if not inside:
            take(scanned)
    if inside:
        yield take(len(held))
