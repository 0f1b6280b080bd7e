"""Digests as MQTT payloads. Whatever comes in is checked: anyone on the broker may have sent it."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.common.timestamps import EARLIEST, LATEST
from floortrack.tracker.engine.records import EMBEDDING_DIMS
from floortrack.tracker.io.wire.attributes import without_embeddings
from floortrack.tracker.io.wire.limits import MAX_BOXES, MAX_METADATA_DEPTH, MAX_NAME_LENGTH
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.digest import Digest

MAX_DIGEST_BYTES, MAX_TRACKS = 8 * 2**20, MAX_BOXES

_Id = Annotated[str, Meta(min_length=36, max_length=36)]
_SAFE = rf"\A\w[\w.-]{{0,{MAX_NAME_LENGTH - 1}}}\Z"  # as a level of a topic
_Category = Annotated[str, Meta(pattern=_SAFE)]
_Camera = Annotated[str, Meta(max_length=200)]

_LEAST, _MOST = np.full(c.COLUMNS, -1e8), np.full(c.COLUMNS, 1e8)
_LEAST[[c.LENGTH, c.WIDTH, c.HEIGHT, c.XX, c.YY, c.SPEED, c.AGILITY]] = 1e-9
_LEAST[[c.CONFIDENCE, c.RANK, c.STANDING, c.FAMILY]] = 0
_LEAST[[c.FIRST_SEEN, c.TIME]], _MOST[[c.FIRST_SEEN, c.TIME]] = EARLIEST, LATEST
_MOST[c.CONFIDENCE], _MOST[[c.RANK, c.FAMILY, c.AGE]] = 1, 2.0**52


class _Message(msgspec.Struct):
    version: Literal[1]  # goes up with any change to the table's columns
    time: Annotated[float, Meta(ge=EARLIEST, le=LATEST)]
    ids: Annotated[list[_Id], Meta(max_length=MAX_TRACKS)]
    table: bytes  # little-endian float64, row after row
    categories: list[_Category]
    cameras: list[tuple[_Camera, ...]]
    metadata: list[dict[str, Any] | None]
    given_up: list[_Id]
    looks: dict[_Id, bytes]  # little-endian float16


_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(_Message).decode


def encode_digest(digest: Digest) -> bytes:
    looks = {uid: look.astype("<f2").tobytes() for uid, look in digest.looks.items()}
    time, table = float(digest.time), digest.table.astype("<f8").tobytes()
    described = digest.categories, digest.cameras, digest.metadata
    return _encode(_Message(1, time, digest.ids, table, *described, digest.given_up, looks))


def decode_digest(scene: str, payload: bytes) -> Digest:
    """Raises InputError."""
    try:
        if len(payload) > MAX_DIGEST_BYTES:
            raise ValueError(f"it is over the limit of {MAX_DIGEST_BYTES} bytes")
        message = _decode(payload)
        ids, known, metadata = message.ids, set(message.ids), message.metadata
        if {*map(len, (known, message.categories, message.cameras, metadata))} != {len(ids)}:
            raise ValueError("an ID is repeated, or its lists differ in length")
        if any(metadata):
            metadata = without_embeddings(metadata, MAX_METADATA_DEPTH + 1)
        looks = {uid: _look(look) for uid, look in message.looks.items() if uid in known}
        table = _table(message)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"the digest cannot be used: {error!s:.200}") from None
    described = message.categories, message.cameras, metadata
    return Digest(scene, message.time, ids, table, *described, message.given_up, looks)


def _table(message: _Message) -> Floats:
    table = np.frombuffer(message.table, "<f8").reshape(len(message.ids), c.COLUMNS).astype(float)
    table[:, c.TIME], table[:, c.YX] = message.time, table[:, c.XY]
    if not ((table >= _LEAST) & (table <= _MOST)).all():
        raise ValueError("a number is out of range")
    if not (table[:, c.XY] ** 2 < table[:, c.XX] * table[:, c.YY]).all():
        raise ValueError("a covariance is not positive definite")
    return table


def _look(packed: bytes) -> np.ndarray:
    look = np.frombuffer(packed, "<f2").reshape(EMBEDDING_DIMS).astype(np.float32)
    if not np.isfinite(look).all():
        raise ValueError("an embedding is not finite")
    return look
