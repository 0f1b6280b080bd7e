"""SceneScape's configuration files and TRACKER_* variables, translated into our settings."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from floortrack.common.errors import InputError

# Key in the Tracker's file: its variable after TRACKER_, and our setting if it carries over as is.
KEYS = {
    "infrastructure.mqtt.host": ("MQTT_HOST", None),
    "infrastructure.mqtt.port": ("MQTT_PORT", None),
    "infrastructure.mqtt.insecure": ("MQTT_INSECURE", None),
    "infrastructure.mqtt.tls.ca_cert_path": ("MQTT_TLS_CA_CERT", "ca_cert"),
    "infrastructure.mqtt.tls.client_cert_path": ("MQTT_TLS_CLIENT_CERT", "client_cert"),
    "infrastructure.mqtt.tls.client_key_path": ("MQTT_TLS_CLIENT_KEY", "client_key"),
    "infrastructure.mqtt.tls.verify_server": ("MQTT_TLS_VERIFY_SERVER", "verify_server"),
    "infrastructure.manager.url": ("MANAGER_URL", "manager"),
    "infrastructure.manager.auth_path": ("MANAGER_AUTH_PATH", "manager_auth"),
    "infrastructure.manager.ca_cert_path": ("MANAGER_CA_CERT_PATH", "manager_ca_cert"),
    "infrastructure.tracker.healthcheck.port": ("HEALTHCHECK_PORT", "http_port"),
    "observability.logging.level": ("LOG_LEVEL", "log_level"),
    "scenes.source": ("SCENES_SOURCE", None),
    "scenes.file_path": ("SCENES_FILE_PATH", None),
    "tracking.max_unreliable_time_s": ("MAX_UNRELIABLE_TIME_S", "confirm_s"),
    "tracking.non_measurement_time_dynamic_s": ("NON_MEASUREMENT_TIME_DYNAMIC_S", None),
    "tracking.non_measurement_time_static_s": ("NON_MEASUREMENT_TIME_STATIC_S", None),
    "tracking.suspended_track_timeout_secs": (None, "memory_s"),
}
# The Controller's older file counts frames.
FRAME_COUNTS = {
    "tracking.max_unreliable_frames": "tracking.max_unreliable_time_s",
    "tracking.non_measurement_frames_dynamic": "tracking.non_measurement_time_dynamic_s",
    "tracking.non_measurement_frames_static": "tracking.non_measurement_time_static_s",
}
SECTIONS = {"infrastructure", "observability", "scenes", "tracking"}


def is_scenescapes(document: Mapping[str, Any]) -> bool:
    """Whether a file is the Tracker's (in sections) or the Controller's (flat)."""
    sections = any(isinstance(document.get(name), dict) for name in SECTIONS)
    return sections or any(f"tracking.{key}" in KEYS | FRAME_COUNTS for key in document)


def translate(
    document: Mapping[str, Any], environment: Mapping[str, str], folder: Path
) -> tuple[dict[str, Any], list[str]]:
    """Our settings, and the names of the keys and variables that mean nothing here."""
    given = dict(_flatten(document if SECTIONS & set(document) else {"tracking": document}))
    _count_seconds(given)
    variables = {f"TRACKER_{name}": key for key, (name, _) in KEYS.items() if name}
    present = {name: value for name, value in environment.items() if value}
    given |= {key: present[name] for name, key in variables.items() if name in present}
    ignored = [key for key in given if key not in KEYS]
    ignored += [name for name in present if name.startswith("TRACKER_") and name not in variables]

    settings = {ours: given[key] for key, (_, ours) in KEYS.items() if ours and key in given}
    if host := given.get("infrastructure.mqtt.host"):
        plain = _read(given, "infrastructure.mqtt.insecure", bool, False)
        port = _read(given, "infrastructure.mqtt.port", int, 1883 if plain else 8883)
        host = f"[{host}]" if ":" in str(host) else host
        settings["broker"] = f"{'mqtt' if plain else 'mqtts'}://{host}:{port}"
    if coasting := [key for key in given if key in KEYS and "non_measurement" in key]:
        settings["coast_s"] = max(_read(given, key, float, 0) for key in coasting)

    path = given.get("scenes.file_path")
    source = given.get("scenes.source", "file" if path and "manager" not in settings else "api")
    source = str(source).strip().lower()
    if source not in ("api", "file"):
        raise InputError(f"scenes.source is {source!r}; write 'api' or 'file'")
    if source == "file":
        settings.pop("manager", None)
        if path:
            settings["scene_file"] = folder / str(path)
    return settings, ignored


def _flatten(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif value not in (None, ""):
            yield f"{prefix}{key}", value


def _count_seconds(given: dict[str, Any]) -> None:
    rate = _read(given, "tracking.baseline_frame_rate", float, 0)
    for frames in FRAME_COUNTS.keys() & given.keys():
        if not rate > 0:
            raise InputError(f"{frames} needs a baseline_frame_rate above 0")
        given.setdefault(FRAME_COUNTS[frames], _read(given, frames, float, 0) / rate)
        del given[frames]
    given.pop("tracking.baseline_frame_rate", None)


def _read(given: Mapping[str, Any], key: str, kind: type, default: Any) -> Any:
    try:
        return TypeAdapter(kind).validate_python(given.get(key, default))
    except ValidationError as error:
        raise InputError(f"{key} is {given[key]!r}: {error.errors()[0]['msg']}") from None
