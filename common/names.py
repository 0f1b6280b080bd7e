"""The one rule for the names of scenes, cameras and zones, which become levels of MQTT topics."""


def is_uid(name: str) -> bool:
    plain = name.isprintable() and name == name.strip() and not set(name) & set("/+#")
    return plain and 0 < len(name) <= 200
