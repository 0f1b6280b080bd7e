"""The packets that carry messages, and their acknowledgements (MQTT 3.1.1 and 5, sections 3.3-3.7).

paho does everything else. For these it would take 140 microseconds a step, a fifth of all that a
small scene costs, mostly to build objects that nobody reads.
"""

from collections.abc import Iterator
from functools import lru_cache

PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP = 0x30, 0x40, 0x50, 0x62, 0x70  # first bytes
FAILURE = 0x80  # and any higher reason code

Packet = tuple[int, bytes]  # its first byte, and what follows its length


def split(received: bytearray) -> Iterator[Packet]:
    """Take the whole packets off the front. Raises ValueError if these are no packets."""
    while len(received) > 1:
        try:
            length, start = _read_length(received, 1)
        except IndexError:
            return
        if (end := start + length) > len(received):
            return
        packet = received[0], bytes(received[start:end])
        del received[:end]
        yield packet


def whole(first: int, body: bytes) -> bytes:
    length, head = len(body), [first]
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + body


def publish(topic: str, payload: bytes, number: int, qos: int, retain: bool, v5: bool) -> bytes:
    """Raises ValueError if MQTT has no such topic."""
    identifier, properties = number.to_bytes(2) if qos else b"", b"\0" * v5
    return whole(PUBLISH | qos << 1 | retain, _topic(topic) + identifier + properties + payload)


def read_publish(first: int, body: bytes, v5: bool) -> tuple[str, bytes, bytes]:
    """Its topic, its payload, and the acknowledgement to send, which is empty at QoS 0."""
    start = end = 2 + (body[0] << 8 | body[1])
    answer = b""
    if qos := first >> 1 & 3:
        start += 2
        answer = bytes((PUBACK if qos == 1 else PUBREC, 2)) + body[end:start]
    if v5:  # properties, of which we allow the broker none that must be understood
        start = sum(_read_length(body, start))
    return body[2:end].decode(), body[start:], answer


def read_answer(body: bytes) -> tuple[int, int]:
    """An acknowledgement's packet identifier and reason code."""
    return body[0] << 8 | body[1], body[2] if len(body) > 2 else 0


def _read_length(data: bytes | bytearray, start: int) -> tuple[int, int]:
    """A variable byte integer, and where it ends."""
    length = 0
    for shift in (0, 7, 14, 21):
        length |= ((byte := data[start]) & 127) << shift
        start += 1
        if byte < 128:
            return length, start
    raise ValueError("this is not MQTT")


@lru_cache(maxsize=4096)
def _topic(topic: str) -> bytes:
    if not 0 < len(name := topic.encode()) < 2**16 or set(topic) & set("+#\0"):
        raise ValueError("MQTT has no such topic")
    return len(name).to_bytes(2) + name
