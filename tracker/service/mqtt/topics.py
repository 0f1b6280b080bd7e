"""The topics on which cameras publish, and which camera a message is from."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.io.wire.payloads import sender
from floortrack.tracker.service.settings import ServiceSettings


class CameraTopics:
    """The usual topic of each camera, those that cameras have of their own, and DeepStream's.

    Args:
        own: Each camera that has a topic of its own, to that MQTT filter.
    """

    def __init__(self, settings: ServiceSettings, own: Mapping[str, str] | None = None) -> None:
        self.usual = f"{settings.prefix}/data/camera/"
        self._shared = [settings.deepstream_topic] if settings.deepstream_topic else []
        self._own: dict[str, list[str]] = defaultdict(list)
        for camera, topic in (own or {}).items():
            self._own[topic].append(camera)
        self._owners = lru_cache(maxsize=4096)(self._find_owners)

    def filters(self, cameras: Collection[str] = ("+",)) -> list[str]:
        """To subscribe to. None lies within another, or the broker might send a message twice."""
        usual = [self.usual + camera for camera in cameras]
        wanted = dict.fromkeys([*usual, *self._own, *self._shared])
        wide = [topic for topic in wanted if "+" in topic or "#" in topic]
        return [one for one in wanted if not any(w != one and covers(w, one) for w in wide)]

    def camera(self, topic: str, payload: bytes) -> str | None:
        """The topic decides. On one that several cameras share, the payload has to."""
        owners = self._owners(topic)
        if len(owners) == 1:
            return owners[0]
        if not owners and topic.startswith(self.usual):
            return topic.removeprefix(self.usual)
        return sender(payload)

    def _find_owners(self, topic: str) -> list[str]:
        if topic in self._own:
            return self._own[topic]
        return [uid for wide, uids in self._own.items() if covers(wide, topic) for uid in uids]


def own_topics(scenes: Iterable[Scene]) -> dict[str, str]:
    return {uid: feed.topic for one in scenes for uid, feed in one.feeds.items() if feed.topic}


def covers(wide: str, topic: str) -> bool:
    """Whether the filter `wide` matches a topic, or all that another filter does."""
    pattern = re.escape(wide).replace(r"\+", "[^/#]*").replace(r"/\#", "(/.*)?")
    return bool(re.fullmatch(pattern.replace(r"\#", ".*"), topic, re.DOTALL))
