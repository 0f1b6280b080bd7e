"""Home Assistant's MQTT discovery: a device for each scene, with sensors for each of its zones."""

import re
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.service.settings import ServiceSettings

# The key in a zone's state, with its state class and icon. Totals start again with the service,
# which `total_increasing` allows for.
_SENSORS = {
    "region": {
        "occupancy": ("measurement", "mdi:account-group"),
        "entries": ("total_increasing", "mdi:location-enter"),
        "exits": ("total_increasing", "mdi:location-exit"),
    },
    "tripwire": {
        "forward": ("total_increasing", "mdi:arrow-right"),
        "backward": ("total_increasing", "mdi:arrow-left"),
    },
}
_VERSION = version("floortrack")


def discovery(
    settings: ServiceSettings, scene: Scene, state_topic: str, kind: str, zone: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """One zone's sensors, each by the topic of its configuration."""
    node = _identifier("floortrack", scene.uid, settings.prefix)
    device = {"identifiers": [node], "name": scene.name, "manufacturer": "floortrack"}
    sensors = {}
    for key, (state_class, icon) in _SENSORS[kind].items():
        entity = f"{_identifier(kind, zone['id'])}_{key}"
        sensors[f"{settings.discovery_prefix}/sensor/{node}/{entity}/config"] = {
            "name": f"{zone['name']} {key}",
            "unique_id": f"{node}_{entity}",
            "state_topic": state_topic,
            "value_template": f"{{{{ value_json.{key} }}}}",
            "state_class": state_class,
            "icon": icon,
            "availability_topic": settings.status_topic,
            "device": device,
            "origin": {"name": "floortrack", "sw_version": _VERSION},
        }
    return sensors


def _identifier(kind: str, uid: str, within: str = "") -> str:
    """Discovery allows few characters, so a digest keeps apart the uids that come out alike."""
    digest = sha256(f"{within}/{uid}".encode()).hexdigest()[:8]
    return f"{kind}_{re.sub(r'[^a-zA-Z0-9_-]', '_', uid)[:40]}_{digest}"
