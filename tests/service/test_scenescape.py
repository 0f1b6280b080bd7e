"""In SceneScape's place: its configuration, its Manager, and a broker with TLS and users."""

import json
import shutil
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
import trustme

from benchmarks.mosquitto import Mosquitto
from floortrack.calibration.scene.model import ObjectClass, Region
from floortrack.calibration.scene.scene_entry import scene_document
from floortrack.common.errors import InputError
from floortrack.evaluation.demo import free_address
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.scenescape.manager import Manager, Unavailable, object_classes
from floortrack.tracker.service.settings import ServiceSettings
from tests.service.rig import PEOPLE, Client, Serve, Site, floortrack, ids, until

BROKER_PASSWORD, MANAGER_PASSWORD = "broker-s3cret", "manager-s3cret"
MANAGER_TOKEN, HTTP_TOKEN = "token-s3cret", "http-s3cret"


@pytest.fixture
def pki(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other-ca.pem")
    for name in ("server", "client"):
        issued = authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(tmp_path / f"{name}.pem")
        issued.private_key_pem.write_to_path(tmp_path / f"{name}.key")
    return tmp_path


@pytest.fixture
def secure(needs_mosquitto, pki):
    """Mosquitto that wants a client certificate and a password, and settings that satisfy it."""
    users = pki / "users"
    subprocess.run(
        [shutil.which("mosquitto_passwd"), "-c", "-b", users, "tracker", BROKER_PASSWORD],
        check=True,
    )
    options = (
        f"cafile {pki}/ca.pem\ncertfile {pki}/server.pem\nkeyfile {pki}/server.key\n"
        f"require_certificate true\npassword_file {users}\n"
    )
    with Mosquitto(pki, options) as server:
        yield {
            "broker": f"mqtts://{server.broker.address}",
            "ca_cert": pki / "ca.pem",
            "client_cert": pki / "client.pem",
            "client_key": pki / "client.key",
            "user": "tracker",
            "password": BROKER_PASSWORD,
        }


def flat(scene):
    """A scene as the Manager gives it."""
    document = scene_document(scene) | {"map": "https://manager/media/plan.png"}
    for camera in document["cameras"]:
        camera |= camera.pop("extrinsics")
    return document


@pytest.fixture
def manager(pki):
    """A stand-in for the Manager's REST API, over HTTPS."""
    state = SimpleNamespace(scenes=[], assets=[], up=True, auth=pki / "manager.auth")
    state.auth.write_text(json.dumps({"user": "admin", "password": MANAGER_PASSWORD}))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())
            good = form == {"username": ["admin"], "password": [MANAGER_PASSWORD]}
            self.reply(good and self.path == "/api/v1/auth", {"token": MANAGER_TOKEN})

        def do_GET(self):
            results = {"/api/v1/scenes": state.scenes, "/api/v1/assets": state.assets}[self.path]
            good = self.headers["authorization"] == f"Token {MANAGER_TOKEN}"
            self.reply(good, {"results": results})

        def reply(self, good, content):
            self.send_response(503 if not state.up else 200 if good else 401)
            self.end_headers()
            self.wfile.write(json.dumps(content if good else {}).encode())

        def log_message(self, *_):
            pass

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(pki / "server.pem", pki / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        state.url = f"https://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield state
        server.shutdown()


def test_it_runs_from_scenescapes_configuration(secure, manager, pki):
    site = Site("hall", regions=(Region("all", "All", ((-9, -9), (9, -9), (0, 9))),))
    manager.scenes = [flat(site.scene), {"uid": "no-cameras", "name": "New", "cameras": []}]
    manager.assets = [{"name": "person", "x_size": 1.0, "y_size": 1.0, "z_size": 1.0}]
    manager.up = False
    endpoint, http = ServiceSettings(**secure).endpoint(), free_address()
    tls = {f"{name}_path": str(secure[name]) for name in ("ca_cert", "client_cert", "client_key")}
    infrastructure = {
        "mqtt": {"host": "127.0.0.1", "port": endpoint.address.port, "tls": tls},
        "manager": {"url": manager.url, "auth_path": str(manager.auth)},
        "tracker": {"healthcheck": {"port": http.port}},
    }
    config = pki / "tracker.json"
    config.write_text(json.dumps({"infrastructure": infrastructure, "scenes": {"source": "api"}}))
    variables = {
        "TRACKER_MANAGER_CA_CERT_PATH": pki / "ca.pem",
        "TRACKER_LOG_LEVEL": "trace",
        "TRACKER_MAX_LAG_S": 1,
        "FLOORTRACK_USER": "tracker",
        "FLOORTRACK_PASSWORD": BROKER_PASSWORD,
        "FLOORTRACK_HTTP_TOKEN": HTTP_TOKEN,
    }
    arguments = ("--config", config, "--schema", "config.schema.json")
    with Serve(pki, *arguments, http=http, **variables) as service, Client(endpoint) as client:
        until(lambda: "waiting for the Manager" in service.log)
        assert until(lambda: service.status("/readyz")) == 503
        manager.up = True
        service.ready()
        assert floortrack("healthcheck", "-c", config).returncode == 0
        assert service.status("/api/scenes") == service.status("/") == 401
        service.http.headers["authorization"] = f"Bearer {HTTP_TOKEN}"
        tracks = client.play(site, stop=20)
        assert len(tracks) == PEOPLE
        assert all(track["size"][2] > 1.4 for track in tracks)

        for topic, name, step in [
            ("cmd/database", "Renamed", 20),
            ("cmd/scene/update/hall", "B", 25),
        ]:
            manager.scenes[0]["name"] = name
            client.connection.publish(f"scenescape/{topic}", b"update")
            until(lambda name=name: service.http.get("/api/scenes").json()[0]["name"] == name)
            assert ids(client.play(site, step, step + 5)) == ids(tracks)
            assert client.outputs("hall")[-1]["name"] == name

        assert not client.on("event/") + client.on("regulated/") + client.on("data/region/")
        assert service.metric("region_entries_total") >= PEOPLE
        paths = ["/metrics", "/openapi.json", "/api/scenes", "/api/scenes/hall", "/api/cameras"]
        replies = [service.http.get(path).raise_for_status().text for path in paths]
        assert "s3cret" not in service.log + "".join(replies)
        assert "TRACKER_MAX_LAG_S" in service.log
        assert "no-cameras" in service.log


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"ca_cert": "other-ca.pem"}, "certificate verify failed"),
        ({"ca_cert": None}, "certificate verify failed"),
        ({"password": "wrong"}, "Not authorized"),
        ({"client_cert": None, "client_key": None}, ""),
    ],
)
def test_a_connection_that_should_fail_does(secure, pki, monkeypatch, change, problem):
    monkeypatch.chdir(pki)
    connection = Connection(ServiceSettings(**secure | change).endpoint())
    connection.start()
    until(lambda: connection.problem != "no answer")
    assert problem in connection.problem
    assert connection.connections == 0
    connection.close(0)


def test_verification_is_off_only_when_asked(secure):
    lax = ServiceSettings(**secure | {"ca_cert": None, "verify_server": False})
    with Connection(lax.endpoint()) as connection:
        assert connection.ready


def test_a_scene_that_the_manager_spoils_stays_as_it_was(manager, pki):
    manager.scenes = [flat(Site("hall", seconds=0.1).scene)]
    source = Manager(manager.url, manager.auth, pki / "ca.pem", (0, 1))
    [before] = source.load()
    manager.scenes[0]["cameras"][0]["translation"][2] = -3
    manager.assets = "broken"
    assert source.load() == [before]


def test_shards_divide_the_managers_scenes_whatever_their_order(manager, pki):
    scene = flat(Site("hall", seconds=0.1).scene)
    manager.scenes = [scene | {"uid": f"scene-{number}"} for number in range(12)]
    shares = []
    for index in range(3):
        manager.scenes.reverse()
        shares += [Manager(manager.url, manager.auth, pki / "ca.pem", (index, 3)).load()]
    assert all(shares)
    assert sorted(s.uid for share in shares for s in share) == sorted(
        s["uid"] for s in manager.scenes
    )


def test_the_manager_is_verified_and_a_wrong_password_is_final(manager, pki):
    with pytest.raises(Unavailable, match="certificate verify failed"):
        Manager(manager.url, manager.auth, pki / "other-ca.pem", (0, 1)).load()
    manager.auth.write_text('{"user": "admin", "password": "wrong"}')
    with pytest.raises(InputError, match="refused the user and password") as error:
        Manager(manager.url, manager.auth, pki / "ca.pem", (0, 1)).load()
    assert not isinstance(error.value, Unavailable)


def test_only_sizes_that_somebody_entered_become_classes():
    assets = [
        {"name": "person", "x_size": 0.5, "y_size": 0.5, "z_size": 2},
        {"name": "untouched", "x_size": 1, "y_size": 1, "z_size": 1, "shift_type": 1},
        {"name": "footprint-only", "x_size": 4, "y_size": 2, "z_size": 1, "shift_type": 2},
        {"name": "forklift", "x_size": 2.5, "y_size": 1, "z_size": 2.1},
        {"name": "negative", "x_size": -2, "y_size": 2, "z_size": 2},
        "nonsense",
    ]
    assert object_classes(assets) == {
        "footprint-only": ObjectClass(shape="box"),
        "forklift": ObjectClass(size=(2.5, 1, 2.1)),
    }
