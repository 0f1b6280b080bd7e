"""The stretches of capture time that a scene's history holds, so that none is added twice."""

from bisect import bisect_right
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from floortrack.tracker.store.periods import DAY, MINUTE_MS
from floortrack.tracker.store.schema import spans

DAY_MS = DAY * MINUTE_MS

_SCENE: ColumnElement[bool] = spans.c.scene == bindparam("of_scene")
_LAST_BEFORE = select(func.max(spans.c.start_ms)).where(_SCENE, spans.c.start_ms < bindparam("low"))
_AROUND = (
    select(spans.c.start_ms, spans.c.end_ms, spans.c.silent)
    .where(_SCENE, spans.c.start_ms < bindparam("high"))
    .where(spans.c.start_ms >= func.coalesce(_LAST_BEFORE.scalar_subquery(), bindparam("low")))
    .order_by(spans.c.start_ms)
)
_EXTEND = spans.update().where(_SCENE, spans.c.start_ms == bindparam("of_start"))


@dataclass(slots=True)
class Span:
    start: int  # milliseconds
    end: int
    silent: list[str]  # cameras
    stored_end: int | None = None


def read_spans(connection: Connection, scene: str, start: int, end: int) -> list[Span]:
    """Those in this range, and the one before, in order."""
    rows = connection.execute(_AROUND, {"of_scene": scene, "low": start, "high": end})
    return [Span(start, end, silent, end) for start, end, silent in rows]


def cover(known: list[Span], start: int, end: int, silent: list[str]) -> list[tuple[int, int]]:
    """Add a stretch to the ordered spans. Returns the parts of it that are new."""
    new = []
    while start < end:
        index = bisect_right(known, start, key=lambda span: span.start)
        before = known[index - 1] if index else None
        if before and before.end > start:
            start = before.end
            continue
        until = min(end, known[index].start) if index < len(known) else end
        if before and (before.end, before.silent) == (start, silent) and start % DAY_MS:
            before.end = until
        else:
            known.insert(index, Span(start, until, silent))
        new.append((start, until))
        start = until
    return new


def write_spans(connection: Connection, scene: str, known: list[Span], now: int) -> None:
    new = []
    for span in known:
        values = {"end_ms": span.end, "stored": now}
        if span.stored_end is None:
            new.append(values | {"scene": scene, "start_ms": span.start, "silent": span.silent})
        elif span.stored_end != span.end:
            connection.execute(_EXTEND, values | {"of_scene": scene, "of_start": span.start})
    if new:
        connection.execute(spans.insert(), new)
