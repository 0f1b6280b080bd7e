"""History over HTTP, as JSON or CSV."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import StringIO
from itertools import islice
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Response

from floortrack.common.errors import InputError
from floortrack.common.timestamps import EARLIEST, LATEST
from floortrack.tracker.service.web.history_fields import documented
from floortrack.tracker.store.counts import Row
from floortrack.tracker.store.database import Store, StoreError
from floortrack.tracker.store.export import write_csv
from floortrack.tracker.store.history import Cell, Extent, History, NotStored, Outage, Point, Range
from floortrack.tracker.store.periods import By

MAX_ROWS = 250_000  # in one answer; a year of 20 zones by hour has 184,000
MAX_SNAPSHOTS = 600

_TIME = "A date, or a time with or without an offset; or today, yesterday or now. "


class Question:
    def __init__(
        self,
        uid: str,
        start: Annotated[
            str | None, Query(alias="from", description=_TIME + "Default: the start of `to`'s day.")
        ] = None,
        end: Annotated[
            str | None,
            Query(alias="to", description=_TIME + "Not included. Default: the latest day's end."),
        ] = None,
        form: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
    ) -> None:
        self.uid, self.start, self.end, self.form = uid, start, end, form


Asked = Annotated[Question, Depends()]


def history_routes(store: Store | None) -> APIRouter:
    routes = APIRouter(prefix="/scenes/{uid}/history")

    @routes.get("", responses=_answers(Row))
    def counts(
        question: Asked,
        by: By = By.HOUR,
        zone: Annotated[
            list[str] | None, Query(description="Uids. The scene's own is the whole floor.")
        ] = None,
        category: str | None = None,
        each_category: Annotated[bool, Query(description="A row for each, not their sum.")] = False,
    ) -> Response:
        """Entries, exits, crossings, occupancy and dwell, for each zone and period."""
        with _opened(store, question.uid) as history:
            within = history.range(question.start, question.end)
            rows = history.counts(within, by, zone or (), category, each_category, MAX_ROWS)
            return _answer(question, history, within, Row, rows)

    @routes.get("/heat", responses=_answers(Cell))
    def heat(question: Asked) -> Response:
        """The time spent in each cell of each level, in the hours that the range touches."""
        with _opened(store, question.uid) as history:
            within = history.range(question.start, question.end)
            return _answer(question, history, within, Cell, history.heat(within))

    @routes.get("/outages", responses=_answers(Outage))
    def outages(question: Asked) -> Response:
        """When a camera was silent, or nothing was tracked at all."""
        with _opened(store, question.uid) as history:
            within = history.range(question.start, question.end)
            return _answer(question, history, within, Outage, history.outages(within))

    @routes.get("/paths", responses=_answers(Point))
    def paths(question: Asked) -> Response:
        """Where each track was, about once a second. Empty unless `keep_paths` is set."""
        with _opened(store, question.uid) as history:
            within = history.range(question.start, question.end)
            points = list(islice(history.points(within), MAX_ROWS + 1))
            if len(points) > MAX_ROWS:
                raise InputError(f"that is over {MAX_ROWS:,} rows: ask for a shorter range")
            return _answer(question, history, within, Point, points)

    @routes.get("/extent", responses={200: _json_of(_schema(Extent))})
    def extent(uid: str) -> Response:
        """The scene's time zone and categories, and the times of which there is history."""
        with _opened(store, uid) as history:
            return Response(msgspec.json.encode(history.extent()), media_type="application/json")

    return routes


def playback_routes(store: Store | None) -> APIRouter:
    """For the page alone. Unlike rows of paths, a snapshot tells nobody from no data."""
    routes = APIRouter(include_in_schema=False)
    Seconds = Annotated[float, Query(ge=EARLIEST, le=LATEST)]

    @routes.get("/view/paths")
    def snapshots(scene: str, start: Seconds, end: Seconds) -> Response:
        with _opened(store, scene) as history:
            found = islice(history.snapshots(Range(start, end)), MAX_SNAPSHOTS)
            answer = [{"time": time, **msgspec.structs.asdict(one)} for time, one in found]
            return Response(msgspec.json.encode(answer), media_type="application/json")

    return routes


@contextmanager
def _opened(store: Store | None, uid: str) -> Iterator[History]:
    if store is None:
        raise HTTPException(404, "no history is kept, because the setting `data` is none")
    try:
        with store.reading() as connection:
            yield History(connection, uid)
    except InputError as error:
        status = {StoreError: 503, NotStored: 404}.get(type(error), 422)
        raise HTTPException(status, str(error)) from None


def _answer(
    question: Question,
    history: History,
    within: Range,
    kind: type[msgspec.Struct],
    rows: Iterable[msgspec.Struct],
) -> Response:
    if question.form == "csv":
        write_csv(kind, rows, text := StringIO())
        headers = {"content-disposition": 'attachment; filename="history.csv"'}
        return Response(text.getvalue(), headers=headers, media_type="text/csv")
    answer = history.answer(within, rows)
    return Response(msgspec.json.encode(answer), media_type="application/json")


def _answers(kind: type) -> dict[int | str, dict[str, Any]]:
    """For the API's documentation."""
    fields = {
        key: {"type": "string"} | documented("", key)
        for key in ("scene", "time_zone", "from", "to")
    }
    rows = {"type": "array", "items": _schema(kind), "description": "The answer."}
    answer = _json_of({"type": "object", "properties": fields | {"rows": rows}})
    answer["content"]["text/csv"] = {}
    return {200: answer, 503: {"description": "The store cannot be read"}}


def _schema(kind: type) -> dict[str, Any]:
    _, components = msgspec.json.schema_components([kind])
    schema = components[kind.__name__]
    for name, field in schema["properties"].items():
        field = components[field["$ref"].rpartition("/")[2]] if "$ref" in field else field
        schema["properties"][name] = field | documented(kind.__name__, name)
    return schema


def _json_of(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
