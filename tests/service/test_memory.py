"""The real service through kills, upgrades and failures of its store."""

import csv
import json
import os
import resource
import signal
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.postgres import Postgres
from benchmarks.restarts import counted, totals
from floortrack.calibration.scene.model import Region, Tripwire
from floortrack.tracker.packing import unpack
from floortrack.tracker.store.slices import Slice
from tests.service.rig import PEOPLE, Serve, Site, floortrack, ids, until

# People sway round (±1, ±1), and so across the edge of `east` and the wire.
ZONES = {
    "regions": (
        Region("all", "=All", ((-20, -20), (20, -20), (20, 20), (-20, 20))),
        Region("east", "East", ((1, -20), (20, -20), (20, 20), (1, 20))),
    ),
    "tripwires": (Tripwire("wire", "Wire", ((-1, -20), (-1, 20))),),
}
HISTORY = "/api/scenes/hall/history"


@pytest.fixture(scope="module")
def site():
    return Site("hall", seconds=30, **ZONES)


@pytest.fixture
def start(mosquitto, site, tmp_path):
    def start(*arguments, **variables):
        sites = () if (tmp_path / "scenes.json").exists() else [site]
        scenes = () if sites else [tmp_path / "scenes.json"]
        broker = "--broker", mosquitto.broker
        return Serve(tmp_path, *scenes, *broker, *arguments, sites=sites, **variables)

    return start


def published(client):
    return Counter(key for _, key in counted(list(client.heard)))


def stored(service):
    answer = service.http.get(HISTORY, params={"by": "total"})
    rows = answer.json()["rows"] if answer.status_code == 200 else []
    keys = "entries", "exits", "forward", "backward"
    return Counter({(row["zone"], key): row[key] for row in rows for key in keys if row[key]})


def agree(service, client, history=True):
    """Waits until the totals, what was published and the history are the same."""

    def same():
        found = totals(service.address, "hall")
        return found == published(client) and (not history or found == stored(service))

    until(same, 30)


def store(service):
    return service.http.get("/api/health").json()["store"]


def test_kills_and_a_stop_lose_nothing_and_count_nothing_twice(start, client, site, data):
    everybody = set()
    lives = [(0, 76, "KILL"), (110, 144, "TERM"), (150, 300, "KILL")]
    for first, last, end in lives:
        with start("--data", data) as service:
            service.ready()
            everybody |= ids(client.play(site, first, last - 8))
            agree(service, client)
            everybody |= ids(client.play(site, last - 8, last))  # too little for a save
            agree(service, client, history=False)
            zones = service.http.get("/api/scenes/hall/zones").json()
            service.process.send_signal(signal.Signals[f"SIG{end}"])
            assert service.process.wait(60) == (0 if end == "TERM" else -9)
            assert "secret" not in service.log
    assert len(everybody) == PEOPLE
    assert (published(client)["all", "entries"], published(client)["all", "exits"]) == (PEOPLE, 0)
    assert published(client)["wire", "forward"] > 4
    assert zones["regions"][0]["since"] == site.rounds[0][0]["timestamp"]
    outages = floortrack("history", "--show", "outages", "--format", "json", FLOORTRACK_DATA=data)
    assert [row["end"][17:19] for row in json.loads(outages.stdout)["rows"][:2]] == ["11", "15"]


def test_with_many_scenes_a_kill_loses_no_history(mosquitto, client, site, tmp_path):
    """Each one's history is then added to less often, and waits in its saved state."""
    sites = [site, *(Site(f"idle{k}", seconds=0.1) for k in range(20))]

    def watched(service):
        rows = service.http.get(HISTORY, params={"by": "minute", "zone": "all"}).json()["rows"]
        return 60 * sum(row["coverage"] for row in rows[:1])

    def parked():
        with closing(sqlite3.connect(tmp_path / "floortrack.sqlite")) as database:
            query = "SELECT content FROM states WHERE part = 'waiting' AND scene = 'hall'"
            content = (database.execute(query).fetchone() or [b""])[0]
        return unpack(content, list[Slice]) if content else []

    arguments = "--broker", mosquitto.broker, "--data", tmp_path
    with Serve(tmp_path, *arguments, sites=sites) as service:
        service.ready()
        for played in range(10, 300, 10):  # on a slow machine, the history may keep up for a while
            client.play(site, played - 10, played)
            if waiting := parked():
                break
    assert waiting and waiting[-1].heat and waiting[-1].presence
    with Serve(tmp_path, *arguments, sites=sites) as service:
        assert watched(service.ready()) > waiting[-1].end % 60_000 / 1000 - 0.1
        agree(service, client)


def test_a_replay_goes_on_in_the_totals_and_not_in_the_history(start, client, site, state_folder):
    with start() as service:
        service.ready()
        first = ids(client.play(site, 0, 50))
        agree(service, client)
        once = stored(service)
    with start("--keep-paths", 1) as service:
        service.ready()
        assert not ids(client.play(site, 0, 50)) & first
        agree(service, client, history=False)
        until(lambda: service.metric("region_hidden") and not store(service)["waiting_s"])
        assert published(client)["all", "entries"] == 2 * PEOPLE
        again = stored(service)
        assert {key: again[key] for key in again if key[1] != "exits"} == {
            key: once[key] for key in once if key[1] != "exits"
        }
        assert store(service)["place"] == str(state_folder)
        assert service.http.get(f"{HISTORY}/paths").json()["rows"] == []

        client.play(site, 50, 100)
        until(lambda: service.http.get(f"{HISTORY}/paths").json()["rows"])
        text = service.http.get(HISTORY, params={"zone": "all", "format": "csv"}).text
        rows = list(csv.DictReader(text.splitlines()))
        assert [(row["name"], row["entries"]) for row in rows[:2]] == [
            ("'=All", "4"),
            ("'=All", ""),
        ]
        for query, status in {
            "?by=minute&from=2020-01-01": 422,
            "?from=soon": 422,
            "?zone=attic": 404,
            "/heat?format=csv": 200,
            "/extent": 200,
        }.items():
            assert service.http.get(HISTORY + query).status_code == status
        assert service.http.get(HISTORY, headers={"host": "rebound.example"}).status_code == 403
        assert "p90_dwell_s" in service.http.get("/openapi.json").text


def test_a_second_instance_stands_by_and_takes_over(start, client, site, data):
    with start("--data", data) as first:
        first.ready()
        before = ids(client.play(site, 0, 30))
        with start("--data", data) as second:
            second.ready()
            assert second.http.get("/api/health").json()["standby"] == ["hall"]
            client.play(site, 30, 100)
            agree(first, client)
            until(lambda: second.metric("messages_total") == 4 * 70)
            assert second.metric("steps_total") == 0 and not second.samples("region_entries_total")
            assert stored(second) == published(client)
            first.process.terminate()
            until(lambda: not second.metric("standby"))
            assert ids(client.play(site, 100, 200)) == before
            agree(second, client)
            until(lambda: client.status() == "online")
    stamps = [message["timestamp"] for message in client.outputs("hall")]
    assert len(stamps) == len(set(stamps)) and published(client)["all", "entries"] == PEOPLE


def failing(service, cause):
    until(lambda: cause in store(service)["problem"])
    assert service.http.get("/healthz").json() == {"status": "healthy", "store": "failing"}
    assert (service.status("/readyz"), service.metric("store_up")) == (200, 0)
    until(lambda: cause in str(service.http.get("/view/live").json()["problems"]))


def test_a_disk_that_fills_up_for_a_while(start, client, site):
    with start(FLOORTRACK_LOG_LEVEL="error") as service:
        service.ready()
        before = ids(client.play(site, 0, 30))
        agree(service, client)
        earlier, unlimited = stored(service), resource.RLIM_INFINITY
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
        assert ids(client.play(site, 30, 150)) == before
        failing(service, "disk")
        agree(service, client, history=False)
        assert service.metric("store_waiting_seconds") > 10
        assert stored(service) == earlier
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        agree(service, client)
        until(lambda: service.http.get("/healthz").json() == {"status": "healthy"})


def test_a_folder_that_cannot_be_written(start, client, site, tmp_path):
    folder = tmp_path / "read-only"
    if os.geteuid():
        folder.mkdir(0o500)
    else:  # for whom no folder is
        folder.touch()
    with start("--data", folder / "data") as service:
        assert len(service.ready() and client.play(site, 0, 30)) == PEOPLE
        failing(service, "read-only")
        assert service.status(HISTORY) == 503
        service.process.terminate()
        until(lambda: published(client)["all", "exits"] == PEOPLE)  # nothing will carry them on


def test_a_damaged_file_is_left_alone_until_it_is_moved(start, client, site, tmp_path):
    (file := tmp_path / "floortrack.sqlite").write_bytes(damaged := bytes(range(256)) * 64)
    with start("--data", tmp_path) as service:
        assert len(service.ready() and client.play(site, 0, 100)) == PEOPLE
        failing(service, "not a database")
        assert file.rename(tmp_path / "damaged").read_bytes() == damaged
        agree(service, client)


def test_a_state_that_cannot_be_read_is_set_aside(start, client, site, tmp_path):
    def parts(statement="SELECT 1"):
        with closing(sqlite3.connect(Path(tmp_path, "floortrack.sqlite"))) as database, database:
            database.execute(statement)
            return dict(database.execute("SELECT part, content FROM states"))

    with start("--data", tmp_path) as service:
        service.ready()
        client.play(site, 0, 50)
        agree(service, client)
    parts("UPDATE states SET content = x'0bad' WHERE part = 'tracker'")
    with start("--data", tmp_path) as service:
        service.ready()
        client.play(site, 60, 100)
        agree(service, client)
        assert "set aside" in store(service)["problem"] and service.metric("store_up") == 1
    assert [name[:13] for name, it in parts().items() if it == b"\x0b\xad"] == ["tracker until"]


def test_without_their_database_instances_agree_on_one_writer(start, client, site, postgres):
    def writers(*services):
        return [service for service in services if not service.metric("standby")]

    with Postgres() as server:
        data = server.new_database()
        with start("--data", data) as first:
            first.ready()
            client.play(site, 0, 30)
            server.stop()
            with start("--data", data) as second, start("--data", data) as third:
                assert writers(first, second.ready(), third.ready()) == [first]
                client.play(site, 30, 60)
                stamps = [message["timestamp"] for message in client.outputs("hall")]
                assert len(stamps) == len(set(stamps))
                first.process.kill()
                until(lambda: writers(second, third))
                assert len(client.play(site, 70, 100)) == PEOPLE
                until(lambda: len(writers(second, third)) == 1)
        server.start()


def test_a_database_that_goes_down(start, client, site, postgres):
    with Postgres() as server:
        data = server.new_database()
        with start("--data", data) as service:
            service.ready()
            client.play(site, 0, 50)
            agree(service, client)
        server.stop()
        with start("--data", data) as service:
            service.ready()
            before = ids(client.play(site, 60, 100))
            failing(service, "refused")
            server.start()
            agree(service, client)  # with the earlier totals added
            with start("--data", data) as standby:
                until(lambda: standby.ready().metric("standby"))
                server.stop()
                assert ids(client.play(site, 100, 150)) == before
                server.start()
                agree(service, client)
                assert standby.metric("standby") and not service.metric("standby")
                server.stop()
                failing(standby, "refused")
                service.process.kill()
                until(lambda: not standby.metric("standby"))
                assert len(client.play(site, 160, 200)) == PEOPLE
                server.start()
                agree(standby, client)
                assert "secret" not in service.log + standby.log + str(store(standby))
