"""How whatever is saved becomes bytes: MessagePack in one Zstandard frame, with its checksum.

Records are read by field name, so a later release may add fields with defaults, and drop others.
"""

from io import BytesIO
from typing import Any, TypeVar

import msgspec
import numpy as np

from floortrack.common.errors import InputError

VERSION = 1  # goes up only with a change that an earlier release would misread

Saved = TypeVar("Saved")


class _Envelope(msgspec.Struct):
    version: int
    content: msgspec.Raw


def pack(content: object) -> bytes:
    import zstandard

    message = _encode({"version": VERSION, "content": content})
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(message)


def unpack(packed: bytes, kind: type[Saved]) -> Saved:
    import zstandard

    try:
        message = (frame := zstandard.ZstdDecompressor().decompressobj()).decompress(packed)
        if not frame.eof:
            raise zstandard.ZstdError("it is cut short")
        envelope = msgspec.msgpack.decode(message, type=_Envelope)
        if envelope.version > VERSION:
            raise InputError("this was saved by a newer floortrack: upgrade to read it")
        return msgspec.msgpack.decode(envelope.content, type=kind, dec_hook=_from_npy)
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise InputError(f"this is damaged, or is not what floortrack saved ({error})") from None


def _plain(value: Any) -> Any:
    """An array becomes the bytes of a .npy file, which names its fields."""
    if isinstance(value, np.generic):
        return value.item()
    file = BytesIO()
    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(value))
    file.write(value.ravel("A").view(np.uint8).data)
    return file.getbuffer()


def _from_npy(_: type, content: bytes) -> np.ndarray:
    return np.load(BytesIO(content), allow_pickle=False, max_header_size=2**16)


_encode = msgspec.msgpack.Encoder(enc_hook=_plain).encode
