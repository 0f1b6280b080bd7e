"""Detections on their way to a broker."""

from collections.abc import Iterable, Iterator

from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.replay import Message, paced, send
from floortrack.tracker.service.settings import ServiceSettings


def published(
    messages: Iterable[Message], settings: ServiceSettings, live: bool
) -> Iterator[Message]:
    """Files go no faster than real time and wait for the broker. Live, old messages give way."""
    with Connection(settings.endpoint(), qos=settings.qos) as connection:
        for message in paced(messages, speed=0 if live else 1):
            send(connection, settings.prefix, message, wait=not live)
            yield message
