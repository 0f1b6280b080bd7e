"""Mishaps of clocks and links, through Mosquitto and the service. A scene per case."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from benchmarks.mosquitto import Mosquitto
from floortrack.common.timestamps import parse_time
from floortrack.tracker.io.wire.camera_messages import encode_frame
from tests.service.rig import Client, Serve, ids, until
from tests.stream.hall import START
from tests.stream.room import PEOPLE, film, room

RATES, SECONDS = (5, 5, 5, 5), 20
CASES = {  # the mishap, and by how much the right time is ahead at the end
    "from-1970": ({"stamp": lambda n, t: t - START * (t < 6 + 0.3 * n)}, 0),
    "one-by-one": ({"stamp": lambda n, t: t + 3600 * (t > 4 + 3 * n)}, 3600),
    "step-back": ({"stamp": lambda n, t: t - 2 * (t > 9.5)}, -2),
    "clock-behind": ({"stamp": lambda n, t: t - 3 * (n == 1)}, 0),
    "late": ({"arrival": lambda n, t: t if n != 1 or t < 5 else t + 3 if t < 17 else None}, 0),
}


@pytest.fixture(scope="module")
def live(needs_mosquitto, tmp_path_factory):
    folder, sites = tmp_path_factory.mktemp("clocks"), []
    for uid in CASES:
        cameras = tuple(replace(c, uid=f"{uid}-{c.uid}") for c in room(len(RATES)).cameras)
        sites.append(SimpleNamespace(scene=replace(room(1), uid=uid, name=uid, cameras=cameras)))
    with (
        Mosquitto(folder) as server,
        Serve(folder, "--broker", server.broker, sites=sites) as service,
        Client(server.broker) as client,
    ):
        yield service.ready(), client


@pytest.mark.parametrize("case", CASES)
def test_time_and_identities_are_right_and_only_the_troubled_camera_shows_it(live, case):
    (service, client), (mishap, ahead) = live, CASES[case]
    frames = film(RATES, SECONDS, **mishap)
    client.send(json.loads(encode_frame(f)) | {"id": f"{case}-{f.camera}"} for f in frames)

    def has_ended():
        times = [parse_time(output["timestamp"]) for output in client.outputs(case)]
        return times and abs(times[-1] - START - ahead - SECONDS) < 0.3

    def cameras():
        report = service.http.get(f"/api/scenes/{case}/cameras").json()
        return sum(camera["messages"] for camera in report) == len(frames) and report

    until(has_ended)
    assert len(set().union(*(ids(output["objects"]) for output in client.outputs(case)))) == PEOPLE
    report = until(cameras)
    offsets, lags = ([camera[key] for camera in report] for key in ("clock_offset_s", "lag_s"))
    assert offsets == pytest.approx([0, -3 * (case == "clock-behind"), 0, 0], abs=0.1)
    assert lags == pytest.approx([0, 3 * (case == "late"), 0, 0], abs=0.3)
