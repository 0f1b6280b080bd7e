"""How long the set-up page waits for a running service to open, check and save a scene."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import httpx

from benchmarks.measure import REPEATS, parsing_time, scratch_folder
from benchmarks.mosquitto import Mosquitto
from benchmarks.results import Cell, Results
from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Region
from floortrack.evaluation.blackbox import running_service
from floortrack.evaluation.demo import free_address
from floortrack.evaluation.simulator.load import load_recording
from floortrack.tracker.service.address import Broker

CAMERAS = 4, 20, 200  # and as many zones
EDITS = 5
COLUMNS = ["File", "Cameras and zones", "Open (ms)", "Check (ms)", "Save (ms)", "Save (yardsticks)"]


def run(results: Results) -> None:
    """Medians of wall time, since a save waits for the disk. The yardstick parses the request."""
    with scratch_folder() as scratch, Mosquitto(scratch) as server:
        rows = (
            _row(scratch / f"{cameras}.{kind}", cameras, server.broker)
            for kind in ("json", "yaml")
            for cameras in CAMERAS
        )
        results.table("editor", COLUMNS, rows)


def _row(path: Path, cameras: int, broker: Broker) -> list[Cell]:
    scene = load_recording(people=1, halls=cameras // 4, seconds=1).scene
    zones = (Region(f"r{x}", f"r{x}", ((x, 0), (x + 1, 0), (x, 1))) for x in range(cameras))
    save_scenes([replace(scene, regions=tuple(zones))], path)
    address = free_address()
    with (
        running_service(path, broker, {"http": address, "edit": True}),
        httpx.Client(base_url=f"http://{address}/api/setup", timeout=60, trust_env=False) as page,
    ):
        opening, checking, saving, unit = map(median, zip(*_edits(page), strict=True))
    milliseconds = 1000 * opening, 1000 * checking, 1000 * saving
    return [path.suffix[1:].upper(), cameras, *milliseconds, saving / unit]


def _edits(page: httpx.Client) -> Iterator[tuple[float, float, float, float]]:
    """Each moves a camera. Yields the seconds to open, check and save, and the yardstick."""

    def ask(method: str, path: str, body: object = None) -> tuple[float, Any]:
        began = perf_counter()
        answer = page.request(method, path, json=body).raise_for_status()
        return perf_counter() - began, answer.json()

    for _ in range(EDITS):
        opening, contents = ask("GET", "/scenes")
        scene = contents["scenes"][0]
        scene["cameras"][0]["extrinsics"]["translation"][0] += 0.1
        checking, _ = ask("POST", "/layout", {"scene": scene})
        change = {"scene": scene, "version": contents["version"]}
        saving, _ = ask("PUT", f"/scenes/{scene['uid']}", change)
        unit = min(parsing_time([json.dumps(change)]) for _ in range(REPEATS))
        yield opening, checking, saving, unit
