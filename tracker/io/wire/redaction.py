"""A payload as it may be stored: one line of JSON that names its camera, and nobody's face."""

import json

import msgspec

from floortrack.tracker.faults import Fault, Refused
from floortrack.tracker.io.wire.attributes import without_embeddings
from floortrack.tracker.io.wire.payloads import CameraMessage, load_json, parse

_MESSAGE_DEPTH = 32


def redact(payload: bytes, camera: str, embeddings: bool = False) -> bytes:
    """A camera message stays whole, but for its embeddings. Of other formats, what is read stays.

    Raises Refused. Returns nothing for a payload that describes no image, such as an ONVIF event.
    """
    message = parse(payload, lambda fault, detail: None)
    try:
        if not isinstance(message, CameraMessage):
            message.id = camera
            message.strip(embeddings)
            return msgspec.json.encode(message) if message.timestamp else b""
        document = load_json(payload) | {"id": camera}
        document = document if embeddings else without_embeddings(document, _MESSAGE_DEPTH)
        return json.dumps(document, separators=(",", ":")).encode()
    except (ValueError, OverflowError, RecursionError) as error:
        raise Refused(Fault.BAD_JSON, f"it cannot be written again: {error}") from None
