"""Minutes, hours and days in a scene's time zone. A `minute` is counted from 1970 in UTC."""

import re
import time
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo

from floortrack.common.errors import InputError
from floortrack.common.timestamps import EARLIEST, LATEST

HOUR, DAY = 60, 1440  # in minutes
MINUTE_MS = 60_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class By(StrEnum):
    MINUTE = "minute"
    HOUR = "hour"
    DAY = "day"
    TOTAL = "total"


def local(seconds: float, zone: ZoneInfo) -> datetime:
    return (_EPOCH + timedelta(seconds=seconds)).astimezone(zone)


def stamp(seconds: float, zone: ZoneInfo) -> str:
    """With the zone's offset, which tells the two passes of a repeated hour apart."""
    return local(seconds, zone).isoformat(timespec="milliseconds" if seconds % 1 else "seconds")


def hour_of(minute: int, zone: ZoneInfo) -> int:
    """When the clock last showed a whole hour. One that moves by half an hour makes a long one."""
    while past := local(60 * minute, zone).minute:
        minute -= past
    return minute


def next_hour(minute: int, zone: ZoneInfo) -> int:
    """The first that starts at this minute or later."""
    return next(m for m in range(minute, minute + 2 * HOUR) if hour_of(m, zone) == m)


def midnight(day: date, zone: ZoneInfo) -> int:
    return int(datetime(day.year, day.month, day.day, tzinfo=zone).timestamp() // 60)


def same_hours(zone: ZoneInfo, other: ZoneInfo) -> bool:
    """Whether their clocks differ by whole hours all year."""
    now = int(time.time() // 60)
    return all(hour_of(m, zone) == hour_of(m, other) for m in range(now - 400 * DAY, now, 30 * DAY))


def edges(start: int, end: int, by: By, zone: ZoneInfo) -> list[int]:
    """Where the periods from `start` to `end` begin and end. The outer two may be cut short."""
    inner: list[int] | range = []
    if by is By.MINUTE:
        inner = range(start, end)
    elif by is By.HOUR:
        inner = sorted({hour_of(m, zone) for m in range(start, end + HOUR, HOUR // 2)})
    elif by is By.DAY:
        first, days = local(60 * start, zone).date(), range((end - start) // DAY + 3)
        inner = sorted({midnight(first + timedelta(day), zone) for day in days})
    return [start, *(minute for minute in inner if start < minute < end), end]


def parse_moment(text: str, zone: ZoneInfo, name: str) -> float:
    """Unix seconds. A time without an offset is in the zone, and a date is its first moment."""
    today, text = local(time.time(), zone).date(), text.strip()
    days = {"yesterday": -1, "today": 0, "tomorrow": 1}
    if text.lower() in days:
        return 60.0 * midnight(today + timedelta(days[text.lower()]), zone)
    if text.lower() == "now":
        return time.time()
    try:  # the plus of an offset becomes a space in a URL
        moment = datetime.fromisoformat(re.sub(r"(:\d\d\S*) (\d\d:?\d\d)$", r"\1+\2", text.upper()))
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError):
        seconds = None
    if seconds is None or not EARLIEST <= seconds <= LATEST:
        raise InputError(
            f"{name} is {text!r:.60}: write 2026-04-07, 2026-04-07T14:05, a time with its offset, "
            "today, yesterday or now"
        )
    return seconds
