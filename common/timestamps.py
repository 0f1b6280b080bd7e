"""ISO 8601 text to Unix seconds and back."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

_EPOCH = datetime(1970, 1, 1)
EARLIEST = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()


def parse_time(text: str) -> float:
    """Any fraction and any offset are read. With no offset, the time is UTC."""
    moment = datetime.fromisoformat(text.upper())
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if not EARLIEST <= seconds <= LATEST:
        raise ValueError("the year is outside 1900 to 2199")
    return seconds


@lru_cache(maxsize=8192)  # every step repeats the birth time of every track
def format_time(seconds: float) -> str:
    """Three decimals and a Z: the one spelling that all of SceneScape's services read."""
    moment = _EPOCH + timedelta(milliseconds=round(seconds * 1000))
    return moment.isoformat(timespec="milliseconds") + "Z"
