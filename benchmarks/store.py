"""What the store costs: python -m benchmarks.store cpu|live|history [--postgres]

`cpu` tracks 1,000 people in 20 zones, and parts the CPU time of storing from that of the rest.
`live` serves them in real time, by turns without a store and with one. It needs an idle machine.
`history` stores a month and a year of 20 zones that are busy day and night, and asks for charts.
"""

import argparse
import gc
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi import FastAPI
from fastapi.testclient import TestClient
from sqlalchemy import Connection, Table, func, select

from benchmarks.mosquitto import Mosquitto
from benchmarks.postgres import Postgres
from benchmarks.results import Cell, Results
from benchmarks.serve import Row, await_ready, make_load, scrape
from floortrack import Pipeline, ZoneMonitor
from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.evaluation.blackbox import Exchange, running_service
from floortrack.evaluation.demo import free_address
from floortrack.evaluation.past import made_up
from floortrack.evaluation.simulator.load import load_recording
from floortrack.tracker.engine.tracker import warm_up
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.io.wire.scene_messages import SceneEncoder
from floortrack.tracker.service.memory import StoredMemory
from floortrack.tracker.service.mqtt import connection as mqtt
from floortrack.tracker.service.mqtt.replay import Message, paced, send
from floortrack.tracker.service.web.history import history_routes
from floortrack.tracker.store import schema
from floortrack.tracker.store.database import FILE_NAME, open_store
from floortrack.tracker.store.keeper import Keeper
from floortrack.tracker.store.ledger import Ledger
from floortrack.tracker.store.periods import DAY, MINUTE_MS
from floortrack.tracker.store.seat import Role

NEW_YEAR = 20_454 * DAY  # the minute at which 2026 begins
DAYS = 36, 365
YEAR = "from=2026-01-01&to=2027-01-01"
CHARTS = {
    "every zone, by day": f"?{YEAR}&by=day",
    "every zone, in total": f"?{YEAR}&by=total",
    "one zone, by hour": f"?{YEAR}&by=hour&zone=r5",
    "every zone, a day by minute": "?from=2026-01-20&to=2026-01-21&by=minute",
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
        await_ready(http)
        gc.freeze()
        before = scrape(http, [scene.uid])
        for message in paced(messages, 1):
            for exchange in exchanges.values():
                exchange.note(message)
            send(cameras, "scenescape", message)
        exchanges["tracks"].finish()
        after = scrape(http, [scene.uid])
    elapsed = exchanges["tracks"].sent[-1][0] - exchanges["tracks"].sent[0][0]  # of capture time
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
            runs[name].append(result := serve_once(with_zones(scene), messages, folder, data))
            print(
                f"{name:<8}", *(f"{key}={value:.3g}" for key, value in result.items()), flush=True
            )
    print(f"{'median of runs':<16}{'without':>9}{'with':>9}")
    for key in runs["with"][0]:
        print(
            f"{key:<16}", *(f"{np.median([r[key] for r in some]):8.3f}" for some in runs.values())
        )


def cpu(data: str, seconds: float) -> None:
    """Without MQTT and the watch for knocked cameras, which make the share smaller in a service."""
    scene, messages = make_load(Row(1000, seconds=seconds), "hall", 0)
    scene, keeper = with_zones(scene), Keeper(open_store(data))
    memory, decoder, encoder = StoredMemory(keeper, scene), Decoder(scene), SceneEncoder(scene)
    pipeline, zones = Pipeline(scene), ZoneMonitor(scene, listener=memory.count)
    while memory.role is Role.OPENING:
        time.sleep(0.01)
    memory.watch(pipeline, zones)
    memory.restore()
    warm_up()
    gc.freeze()
    began, rest = time.process_time(), 0.0
    waits: list[float] = []

    def published(asked: float) -> None:
        waits.append(1000 * (time.monotonic() - asked))

    for message in messages:
        before = time.thread_time()
        steps = pipeline.push(decoder.frames(message.payload, message.camera)[0])
        for step in steps:
            zones.update(step.tracks, told=encoder.encode(step.tracks))
            zones.streams({})
        rest += time.thread_time() - before
        for step in steps:
            memory.step(step)
            memory.when_stored(partial(published, time.monotonic()))
            memory.save_if_due()
            memory.seat.settle(5)  # as it would before the next step, in real time
    storing = time.process_time() - began - rest
    keeper.close(5)
    print(f"Storing takes {storing / seconds:.3f} cores, {storing / rest:.1%} on top of the rest.")
    print(
        "Events wait {:.1f} ms, and {:.1f} at the 99th percentile.".format(
            *np.percentile(waits, (50, 99))
        )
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


def charts(data: str) -> Iterator[list[Cell]]:
    recording = load_recording(people=1000, seconds=2)
    recording = replace(recording, scene=with_zones(recording.scene))
    with closing(open_store(data)) as store:
        with store.writing() as connection:
            ledger = Ledger(connection, "load")
            ledger.describe(connection, recording.scene)
            ledger.add(
                connection, list(made_up(recording, range(NEW_YEAR, NEW_YEAR + DAY), (0.2,) * 24))
            )
        (app := FastAPI()).include_router(history_routes(store))
        for before, days in pairwise((1, *DAYS)):
            for day in range(before, days):
                with store.writing() as connection:
                    for table in (schema.minutes, schema.hours, schema.heat, schema.spans):
                        repeat_day(connection, table, day)
            store.scrub()
            with store.reading() as connection:
                if "://" in data:
                    size = connection.scalar(select(func.pg_database_size(func.current_database())))
                else:
                    size = (Path(data) / FILE_NAME).stat().st_size
            gc.freeze()  # as the service does
            for name, query in CHARTS.items():
                busy, wall = time.process_time(), time.monotonic()
                answer = TestClient(app).get(f"/scenes/load/history{query}").raise_for_status()
                busy, wall = time.process_time() - busy, time.monotonic() - wall
                yield [name, days, (size or 0) / 1e6, len(answer.json()["rows"]), wall, busy]


def run(results: Results, data: str | None = None) -> None:
    with TemporaryDirectory() as folder:
        columns = ["Chart", "Days stored", "MB stored", "Rows", "Seconds", "Of CPU"]
        results.table("store-history", columns, charts(data or folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("cpu", "live", "history"))
    parser.add_argument("--json", type=Path, help="keep the table of `history` in this file")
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
        if arguments.what == "cpu":
            cpu(places[0], arguments.seconds)
        elif arguments.what == "live":
            live(places, folder, arguments.seconds)
        else:
            run(Results(arguments.json), places[0])


if __name__ == "__main__":
    main()
