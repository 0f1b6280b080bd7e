"""Where detections go: a file of camera messages, a broker, or both."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.replay import Message, paced, send
from floortrack.tracker.service.settings import ServiceSettings


def written(messages: Iterable[Message], path: Path) -> Iterator[Message]:
    """Line by line, so that a reader can follow and an interruption loses nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with nullcontext(sys.stdout.buffer) if str(path) == "-" else path.open("wb") as file:
        for message in messages:
            file.write(message.payload + b"\n")
            file.flush()
            yield message


def published(
    messages: Iterable[Message], settings: ServiceSettings, live: bool
) -> Iterator[Message]:
    """Files go no faster than real time and wait for the broker. Live, old messages give way."""
    with Connection(settings.endpoint(), qos=settings.qos) as connection:
        for message in paced(messages, speed=0 if live else 1):
            send(connection, settings.prefix, message, wait=not live)
            yield message
