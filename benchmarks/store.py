"""What the store costs: python -m benchmarks.store live|year [--postgres]

`live` serves 1,000 people in 20 zones in real time, by turns without a store and with one.
`year` stores a year of 20 zones that are busy day and night, and asks for its charts.
"""

import argparse
import gc
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi import FastAPI
from fastapi.testclient import TestClient
from sqlalchemy import Connection, Table, func, select

from benchmarks.mosquitto import Mosquitto
from benchmarks.postgres import Postgres
from benchmarks.serve import Row, make_load, scrape
from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.evaluation.blackbox import Exchange, running_service
from floortrack.evaluation.demo import free_address
from floortrack.evaluation.past import made_up
from floortrack.evaluation.simulator.load import load_recording
from floortrack.tracker.service.mqtt import connection as mqtt
from floortrack.tracker.service.mqtt.replay import Message, paced, send
from floortrack.tracker.service.web.history import history_routes
from floortrack.tracker.store import schema
from floortrack.tracker.store.database import FILE_NAME, open_store
from floortrack.tracker.store.ledger import Ledger
from floortrack.tracker.store.periods import DAY, MINUTE_MS

NEW_YEAR = 20_454 * DAY  # the minute at which 2026 begins
YEAR = "from=2026-01-01&to=2027-01-01"
CHARTS = {
    "every zone, by day": f"?{YEAR}&by=day",
    "every zone, in total": f"?{YEAR}&by=total",
    "one zone, by hour": f"?{YEAR}&by=hour&zone=r5",
    "every zone, a day by minute": "?from=2026-07-01&to=2026-07-02&by=minute",
    "heat map": f"/heat?{YEAR}",
    "outages": f"/outages?{YEAR}",
}


def with_zones(scene: Scene) -> Scene:
    """16 squares over the hall of 1,000, and 4 wires. People sway across every boundary."""
    corners = [(x, y) for x in (-31, -15, 1, 17) for y in (-31, -15, 1, 17)]
    regions = tuple(
        Region(f"r{k}", f"r{k}", ((x, y), (x + 15, y), (x + 15, y + 15), (x, y + 15)))
        for k, (x, y) in enumerate(corners)
    )
    wires = tuple(Tripwire(f"w{x}", f"w{x}", ((x, -32), (x, 32))) for x in (-21, -7, 7, 21))
    return replace(scene, regions=regions, tripwires=wires, time_zone="Europe/Berlin")


def serve_once(scene: Scene, messages: list[Message], folder: Path, data: str) -> dict[str, float]:
    save_scenes([scene], folder / "scene.json")
    topics = {"tracks": "data/scene/+/+", "events": "event/tripwire/+/+/objects"}
    exchanges = {name: Exchange(f"scenescape/{topic}", {}) for name, topic in topics.items()}

    def receive(topic: str, payload: bytes, retained: bool) -> None:
        exchanges["events" if "/event/" in topic else "tracks"].receive(topic, payload, retained)

    http = free_address()
    with (
        Mosquitto(folder) as server,
        running_service(folder / "scene.json", server.broker, {"http": http, "data": data}),
        mqtt.Connection(server.broker) as cameras,
        mqtt.Connection(server.broker, [e.topic for e in exchanges.values()], receive),
    ):
        time.sleep(2)  # for the store's first migration
        gc.freeze()
        before, started = scrape(http, [scene.uid]), time.monotonic()
        for message in paced(messages, 1):
            for exchange in exchanges.values():
                exchange.note(message)
            send(cameras, "scenescape", message)
        after, elapsed = scrape(http, [scene.uid]), time.monotonic() - started
        exchanges["tracks"].finish()
    return {"cores": (after["cpu"] - before["cpu"]) / elapsed} | {
        f"{name}_{rank}_ms": exchange.summary()[f"latency_{rank}_ms"] or 0.0
        for name, exchange in exchanges.items()
        for rank in ("p50", "p99")
    }


def live(places: list[str], folder: Path, seconds: float) -> None:
    scene, messages = make_load(Row(1000, seconds=seconds), "hall", 0)
    runs = defaultdict(list)
    for place in places:
        for name, data in (("without", "none"), ("with", place)):
            runs[name].append(serve_once(with_zones(scene), messages, folder, data))
    print(f"{'median of runs':<16}{'without':>9}{'with':>9}")
    for key in runs["with"][0]:
        print(
            f"{key:<16}", *(f"{np.median([r[key] for r in some]):8.3f}" for some in runs.values())
        )


def repeat_day(connection: Connection, table: Table, days: int) -> None:
    """Copy the first day's rows to a later day."""
    shifts = {"minute": days * DAY} | dict.fromkeys(("start_ms", "end_ms"), days * DAY * MINUTE_MS)
    columns = [
        column + shifts[column.name] if column.name in shifts else column for column in table.c
    ]
    first = table.c.minute if "minute" in table.c else table.c.start_ms // MINUTE_MS
    query = select(*columns).where(first < NEW_YEAR + DAY)
    if "series" in table.c:
        query = query.where(table.c.series.in_(select(schema.series.c.id)))
    connection.execute(table.insert().from_select(table.c.keys(), query))


def year(data: str) -> None:
    recording = load_recording(people=1000, seconds=2)
    recording = replace(recording, scene=with_zones(recording.scene))
    with closing(open_store(data)) as store:
        with store.writing() as connection:
            ledger = Ledger(connection, "load")
            ledger.describe(connection, recording.scene)
            ledger.add(
                connection, list(made_up(recording, range(NEW_YEAR, NEW_YEAR + DAY), (0.2,) * 24))
            )
        for day in range(1, 365):
            with store.writing() as connection:
                for table in (schema.minutes, schema.hours, schema.heat, schema.spans):
                    repeat_day(connection, table, day)
        store.scrub()
        with store.reading() as connection:
            visits = connection.scalar(select(func.sum(schema.hours.c.entries)))
            if "://" in data:
                size = connection.scalar(select(func.pg_database_size(func.current_database())))
            else:
                size = (Path(data) / FILE_NAME).stat().st_size
        print(f"{(size or 0) / 1e6:.0f} MB for {visits:,} entries and forward crossings")
        (app := FastAPI()).include_router(history_routes(store))
        gc.freeze()  # as the service does
        for name, query in CHARTS.items():
            cpu, wall = time.process_time(), time.monotonic()
            answer = TestClient(app).get(f"/scenes/load/history{query}").raise_for_status()
            cpu, wall = time.process_time() - cpu, time.monotonic() - wall
            print(
                f"{name:<28} {wall:5.2f} s, {cpu:.2f} s of CPU, {len(answer.json()['rows'])} rows"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("live", "year"))
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=20)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        places = [str(folder / f"data{run}") for run in range(arguments.runs)]
        if arguments.postgres:
            server = stack.enter_context(Postgres())
            places = [server.new_database() for _ in places]
        live(places, folder, arguments.seconds) if arguments.what == "live" else year(places[0])


if __name__ == "__main__":
    main()
