"""Each zone's occupancy and totals, kept at the broker for whoever subscribes later."""

from collections.abc import Callable
from typing import Any

from msgspec.json import encode

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.service.home_assistant import discovery
from floortrack.tracker.service.settings import ServiceSettings
from floortrack.tracker.zones.counts import ZoneCounts

Retain = Callable[[str, bytes], object]  # takes a whole topic and a payload, empty to delete it


class ZoneStates:
    """Tells `retain` of what has changed in one scene, and of the zones that are gone."""

    def __init__(self, settings: ServiceSettings, retain: Retain) -> None:
        self._settings, self._retain = settings, retain
        self._states: dict[str, Any] = {}  # by topic, as is the next
        self._sensors: dict[str, Any] = {}
        self._scene: Scene | None = None

    def update(self, scene: Scene, counts: ZoneCounts) -> None:
        zones = [
            (f"{self._settings.prefix}/state/{kind}/{scene.uid}/{zone['id']}", kind, zone)
            for kind in ("region", "tripwire")
            for zone in counts[f"{kind}s"]
        ]
        self._states = self._replace(self._states, {topic: zone for topic, _, zone in zones})
        if self._settings.home_assistant and scene is not self._scene:
            found = (discovery(self._settings, scene, *zone) for zone in zones)
            sensors = {topic: sensor for zone in found for topic, sensor in zone.items()}
            self._sensors, self._scene = self._replace(self._sensors, sensors), scene

    def withdraw(self) -> None:
        self._sensors = self._replace(self._sensors, {})
        self._states = self._replace(self._states, {})

    def _replace(self, old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
        for topic in old.keys() - new.keys():
            self._retain(topic, b"")
        for topic, content in new.items():
            if content != old.get(topic):
                self._retain(topic, encode(content))
        return new
