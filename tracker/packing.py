"""How whatever is saved becomes bytes: MessagePack in one Zstandard frame, with its checksum.

Records are read by field name, so a later release may add fields with defaults, and drop others.
"""

from functools import lru_cache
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
    by_columns = value.flags.f_contiguous and not value.flags.c_contiguous
    return _header(value.dtype, value.shape, by_columns) + value.ravel("A").view(np.uint8).data


@lru_cache(maxsize=1024)
def _header(dtype: np.dtype, shape: tuple[int, ...], by_columns: bool) -> bytes:
    """Describing a record takes longer than compressing a small scene's."""
    file, fields = BytesIO(), np.lib.format.dtype_to_descr(dtype)
    header = {"descr": fields, "fortran_order": by_columns, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def _from_npy(_: type, content: bytes) -> np.ndarray:
    return np.load(BytesIO(content), allow_pickle=False, max_header_size=2**16)


_encode = msgspec.msgpack.Encoder(enc_hook=_plain).encode
