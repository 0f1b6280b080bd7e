"""A detection's metadata, parted into its embedding and the rest, which alone may be published."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
import pybase64

from floortrack.tracker.faults import Fault
from floortrack.tracker.io.wire import limits
from floortrack.tracker.io.wire.detections import Detection

Report = Callable[[Fault, str], None]

_EMBEDDING_KEYS = frozenset(
    {"reid", "reid_sighting", "embedding", "embeddings", "embedding_vector"}
)
_FLOAT, _FLOAT_BYTES = np.dtype("<f4"), 4


def read_embeddings(detections: Sequence[Detection], report: Report) -> np.ndarray | None:
    """(n, d) float32 with zeros for detections that have none; None if none has one."""
    return stack_embeddings([_embedding(detection) for detection in detections], report)


def stack_embeddings(given: Sequence[Any], report: Report) -> np.ndarray | None:
    """The same, from each detection's embedding in any encoding, or None."""
    packed = [b""] * len(given)
    for index, reid in enumerate(given):
        try:
            packed[index] = b"" if reid is None else _pack(reid)
        except (ValueError, TypeError, OverflowError) as error:
            report(Fault.BAD_EMBEDDING, f"an embedding cannot be read: {error}")
    lengths = list(filter(None, map(len, packed)))
    if not lengths:
        return None
    length = sorted(lengths)[len(lengths) // 2]
    for index, vector in enumerate(packed):
        if len(vector) != length:
            if vector:
                report(Fault.BAD_EMBEDDING, "its length differs from the others in the message")
            packed[index] = bytes(length)
    embeddings = np.frombuffer(bytearray().join(packed), _FLOAT).reshape(len(packed), -1)
    if np.count_nonzero(np.isfinite(embeddings)) < embeddings.size:
        for row in np.flatnonzero(~np.isfinite(embeddings).all(axis=1)):
            report(Fault.BAD_EMBEDDING, "it holds NaN or infinity")
            embeddings[row] = 0
    return embeddings


def _embedding(detection: Detection) -> Any:
    reid = detection.embedding if detection.reid is None else detection.reid
    if isinstance(metadata := detection.metadata, dict):
        return metadata.get("reid", metadata.get("embedding") if reid is None else reid)
    return reid


def _pack(reid: Any) -> bytes:
    """Any of the contract's encodings as little-endian float32."""
    stated = None
    if isinstance(reid, dict):
        stated = reid.get("embedding_dimensions", reid.get("dimensions"))
        reid = reid.get("embedding_vector")
    if isinstance(reid, str):
        packed = pybase64.b64decode(reid)
    elif isinstance(reid, list):
        nested = len(reid) == 1 and isinstance(reid[0], list)
        packed = array("f", reid[0] if nested else reid).tobytes()
    else:
        raise ValueError("it must be base64 text or an array of numbers")
    length, spare = divmod(len(packed), _FLOAT_BYTES)
    if spare or not 0 < length <= limits.MAX_EMBEDDING_LENGTH:
        raise ValueError(f"it must be 1 to {limits.MAX_EMBEDDING_LENGTH} float32 values")
    if stated is not None and stated != length:
        raise ValueError(f"it has {length} values, which is not its stated dimension")
    return packed


def read_metadata(detections: Sequence[Detection], report: Report) -> list[dict | None] | None:
    """Each detection's attributes without embeddings; None if no detection has any."""
    found = [_attributes(detection.metadata, report) for detection in detections]
    return found if any(found) else None


def _attributes(metadata: Any, report: Report) -> dict[str, Any] | None:
    if not isinstance(metadata, dict):
        if metadata is not None:
            report(Fault.BAD_METADATA, "metadata must be an object")
        return None
    if metadata.keys() <= _EMBEDDING_KEYS:
        return None
    try:
        kept = without_embeddings(metadata, limits.MAX_METADATA_DEPTH)
        if len(msgspec.json.encode(kept)) > limits.MAX_METADATA_BYTES:
            raise ValueError(f"it is over {limits.MAX_METADATA_BYTES} bytes")
    except (ValueError, OverflowError) as error:
        report(Fault.BAD_METADATA, f"metadata cannot be carried: {error}")
        return None
    return kept


def without_embeddings(value: Any, depth: int) -> Any:
    """A copy of parsed JSON less whatever is named as an embedding, at any level up to `depth`."""
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        raise ValueError("it is nested too deeply")
    if isinstance(value, list):
        return [without_embeddings(item, depth - 1) for item in value]
    return {
        key: without_embeddings(item, depth - 1)
        for key, item in value.items()
        if key.lower() not in _EMBEDDING_KEYS
    }
