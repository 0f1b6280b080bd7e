"""The rules for MQTT filters, and for the uids of scenes, cameras and zones: levels of topics."""

TOPIC_FILTER = r"^((\+|[^+#/]*)/)*(\+|#|[^+#/]+)$"


def is_uid(name: str) -> bool:
    plain = name.isprintable() and name == name.strip() and not set(name) & set("/+#")
    return plain and 0 < len(name) <= 200
