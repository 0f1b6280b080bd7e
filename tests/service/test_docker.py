"""No container engine is needed: the files are validated, and their commands run as processes."""

import json
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from benchmarks.mosquitto import Mosquitto
from floortrack.calibration.scene.files import save_scenes
from floortrack.evaluation.demo import free_address
from tests.service.rig import COMMAND, PEOPLE, Client, Serve, Site, environment, floortrack, until

DOCKER = Path(__file__).parents[2] / "docker"
COMPOSE = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
KUBERNETES = list(yaml.safe_load_all((DOCKER / "kubernetes.yaml").read_text()))


def from_dockerfile(before):
    """The arguments of the `floortrack` command that follows this instruction."""
    command = re.search(rf'{before} (\["floortrack".*\])', (DOCKER / "Dockerfile").read_text())
    return json.loads(command[1])[1:]


def here(arguments, folder, broker):
    """A container's arguments, with its folders and its broker replaced by ours."""
    local = (re.sub("^/(data|config)", str(folder), argument) for argument in arguments)
    return [argument.replace("mqtt://broker:1883", str(broker)) for argument in local]


def test_compose_accepts_the_file_and_ports_are_on_loopback():
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")
    command = ["docker-compose", "-f", DOCKER / "compose.yaml", "--profile", "prometheus", "config"]
    resolved = yaml.safe_load(subprocess.run(command, capture_output=True, check=True).stdout)
    ports = [port for service in resolved["services"].values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 4


@pytest.mark.parametrize("resource", KUBERNETES, ids=lambda resource: resource["kind"])
def test_kubernetes_resources_fit_their_schemas(resource):
    assert kubernetes_validate.validate(resource, "1.33", strict=True)


def test_the_images_warm_up_command_runs():
    done = floortrack(*from_dockerfile("RUN"), "--http-port", 0, "--mqtt-port", 0)
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"HOTA \(%\) +([\d.]+)", done.stdout)[1]) > 50


def test_the_compose_commands_track_a_scene(needs_mosquitto, tmp_path):
    options = re.sub("(?m)^listener.*", "", (DOCKER / "mosquitto.conf").read_text())
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path, options)).broker
        scene, (verb, *tracker), replay = (
            here(COMPOSE[name]["command"], tmp_path, broker)
            for name in ("scene", "tracker", "replay")
        )
        assert verb == "serve"
        for _ in ("the first start", "a later one, with the volume kept"):
            assert floortrack(*scene).returncode == 0
        http = free_address()
        variables = COMPOSE["tracker"]["environment"] | {"FLOORTRACK_HTTP": http}
        service = stack.enter_context(Serve(tmp_path, *tracker, http=http, **variables)).ready()
        assert floortrack(*from_dockerfile("CMD"), **variables).returncode == 0
        client = stack.enter_context(Client(broker))
        player = stack.enter_context(subprocess.Popen([*COMMAND, *replay], env=environment()))
        stack.callback(player.kill)
        until(lambda: any(json.loads(payload)["objects"] for payload in client.on("data/scene/")))
        until(lambda: service.metric("tracks"))
        assert service.http.get("/api/scenes", headers={"host": "tracker:8080"}).status_code == 200


def test_the_statefulsets_shards_share_the_scenes(mosquitto, client, tmp_path):
    statefulset = KUBERNETES[1]["spec"]
    [container] = statefulset["template"]["spec"]["containers"]
    sites = [Site(uid, seconds=1) for uid in "abc"]
    save_scenes([site.scene for site in sites], tmp_path / "scenes.json")
    verb, *arguments = here(container["args"], tmp_path, mosquitto.broker)
    assert (verb, arguments[-1]) == ("serve", f"$(SHARD)/{statefulset['replicas']}")
    with ExitStack() as stack:
        shards = [
            stack.enter_context(Serve(tmp_path, *(a.replace("$(SHARD)", i) for a in arguments)))
            for i in "01"
        ]
        for shard in shards:
            shard.ready()
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                assert shard.status(container[probe]["httpGet"]["path"]) == 200
        assert [len(client.play(site)) for site in sites] == [PEOPLE] * 3
        served = [[s["uid"] for s in shard.http.get("/api/scenes").json()] for shard in shards]
        assert served == [["a", "c"], ["b"]]
        assert [shard.metric("messages_total") for shard in shards] == [80, 40]
        assert [shard.metric("dropped_total") for shard in shards] == [0, 0]
        assert [client.status(0), client.status(1)] == ["online", "online"]
