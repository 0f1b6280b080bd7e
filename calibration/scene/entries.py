"""What the entries of a scene file have in common."""

import logging
import re
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from floortrack.common.documents import about, refuse_repeats
from floortrack.common.names import TOPIC_FILTER, is_uid

log = logging.getLogger(__name__)


def _topic_level(uid: str) -> str:
    if not is_uid(uid):
        raise ValueError(
            "it becomes a level of an MQTT topic, so use 1 to 200 printable characters "
            "without /, + or #, and remove the spaces round it"
        )
    return uid


def _topic_filter(topic: str) -> str:
    if len(topic) > 1000 or not topic.isprintable() or not re.fullmatch(TOPIC_FILTER, topic):
        raise ValueError("give an MQTT topic, in which + or a final # may stand for whole levels")
    return topic


def _time_zone(name: str) -> str:
    """Its name as the IANA database spells it."""
    from zoneinfo import available_timezones

    known = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
    if (key := name.strip().lower().replace(" ", "_")) not in known:
        near = [zone for lower, zone in known.items() if lower.endswith(f"/{key}")]
        near += [known[lower] for lower in get_close_matches(key[:80], known, 1, 0.8)]
        raise ValueError(f"give an IANA time zone, such as {[*near, 'Europe/Berlin'][0]}")
    return known[key]


def _width_and_height(size: Any) -> Any:
    if isinstance(size, dict):
        size = [size.get("width"), size.get("height")]
    elif isinstance(size, str):
        size = size.lower().split("x")
    if not isinstance(size, list | tuple) or len(size) != 2:
        raise ValueError("give [width, height] in pixels")
    return size


Uid = Annotated[str, AfterValidator(_topic_level)]
TopicFilter = Annotated[str, AfterValidator(_topic_filter)]
TimeZone = Annotated[str, AfterValidator(_time_zone)]
Coordinate = Annotated[float, Field(ge=-1e10, le=1e10)]
Pixels = Annotated[int, Field(gt=0, le=100_000)]
Resolution = Annotated[tuple[Pixels, Pixels], BeforeValidator(_width_and_height)]


class Entry(BaseModel):
    """Unknown keys are legal, and null, which SceneScape's Manager sends, means left out."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return present(data) if isinstance(data, dict) else data


def present(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value is not None}


def warn_of_misspellings(entry: dict[str, Any], model: type[Entry], place: str, *more: str) -> None:
    """An unknown key is legal, but one that is nearly a missing key's name is probably a slip."""
    known = {*model.model_fields, *more}
    for key in entry.keys() - known - {"uuid"}:
        for meant in get_close_matches(str(key).lower()[:80], known - entry.keys(), 1, 0.85):
            log.warning("%s: the key %.80r is ignored. Was %r meant?", place, key, meant)


def parse_each(kind: str, entries: list[dict[str, Any]], parse: Any, units: Any) -> tuple:
    items = []
    for index, entry in enumerate(entries):
        with about(label(kind, entry, index)):
            items.append(parse(entry, units))
    refuse_repeats(kind, [item.uid for item in items])
    return tuple(items)


def label(kind: str, entry: Any, index: int) -> str:
    """How an error names an entry that may be malformed."""
    names = [entry.get(key) for key in ("uid", "uuid", "name")] if isinstance(entry, dict) else []
    name = next((name for name in names if isinstance(name, str | int)), None)
    return f"{kind} number {index + 1}" if name is None else f"{kind} {str(name)[:80]!r}"
