"""A cell of a table's time column, as scripts and spreadsheets write it."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from floortrack.common.errors import InputError
from floortrack.common.tables import Row
from floortrack.common.timestamps import EARLIEST, LATEST
from floortrack.tracker.faults import Fault, Refused, quote
from floortrack.tracker.io.files.tables.rows import Clock

_ELAPSED = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)", re.ASCII)
_DATED = re.compile(r"\d{4}|\d+([-/.])\d+\1\d+")


def read_time(row: Row) -> tuple[float, Clock]:
    """Unix seconds for a date, with UTC for no zone; seconds for 0:01:30; a number as it is."""
    text = row.get("time")
    if ":" not in text:
        try:
            return row.number("time"), "number"
        except InputError:
            pass
    elif len(text) < 80:
        if "date" in row and not _DATED.match(text):
            text = f"{row.get('date')} {text}"
        try:
            return _parse(text)
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None
        except (ValueError, OverflowError):
            pass
    detail = f"time is {quote(text)}: write seconds, or a time like 2026-04-07T08:15:30.250Z"
    raise Refused(Fault.BAD_TIMESTAMP, detail)


@lru_cache(maxsize=256)  # the rows of a frame repeat its time
def _parse(text: str) -> tuple[float, Clock]:
    if match := _ELAPSED.fullmatch(text):
        days, hours, minutes, seconds = (float(p.replace(",", ".")) for p in match.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds, "elapsed"
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        moment = _spelled_otherwise(text)
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not EARLIEST <= seconds <= LATEST:
        raise ValueError
    return seconds, "zoned" if moment.tzinfo else "local"


def _spelled_otherwise(text: str) -> datetime:
    from dateutil.parser import parse

    orders = [False] if re.match(r"\d{4}", text) else [False, True]
    orders = [True] if re.match(r"\d\d?\.\d\d?\.", text) else orders  # dots put the day first
    first, *others = {
        parse(text, default=datetime(1970, 1, 1), dayfirst=order, tzinfos=_zone) for order in orders
    }
    if others:
        raise InputError(
            f"in {quote(text)} either the day or the month could come first: write dates like "
            "2026-04-07 08:15:30.250"
        )
    return first


def _zone(name: str | None, offset: int | None) -> int | None:
    """Seconds east of UTC. An abbreviation such as CST stands for several zones."""
    if name and offset is None:
        raise InputError(f"the zone {quote(name)} is ambiguous: write its offset, like +02:00")
    return offset
