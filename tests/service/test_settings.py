import json
import logging
from pathlib import Path

import pytest

from floortrack.common.errors import InputError
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.service.address import Address, Broker
from floortrack.tracker.service.logs import TerminalFormatter
from floortrack.tracker.service.settings import load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(file=None, environment=None, **flags):
        path = tmp_path / ("settings.yaml" if isinstance(file, str) else "settings.json")
        path.write_text(file if isinstance(file, str) else json.dumps(file), encoding="utf-8")
        for name, value in (environment or {}).items():
            monkeypatch.setenv(name, value)
        return load_settings(config=path, **flags)

    return load


def test_defaults_are_loopback_and_qos_1(load):
    settings = load()
    assert (str(settings.http_address), settings.embedded_broker) == (
        "127.0.0.1:8080",
        "127.0.0.1:1883",
    )
    assert (settings.broker, settings.qos, settings.tracking) == (None, 1, Settings())


def test_flags_beat_variables_which_beat_the_file(load, tmp_path):
    file = "\ufeffqos: 0\nprefix: site/a/\ncoast-s: 5\nmemory_s: 7\nscene_file: s.json\nuser:"
    environment = {
        "FLOORTRACK_QOS": "2",
        "FLOORTRACK_PREFIX": "",
        "FLOORTRACK_COAST_S": "3",
        "TRACKER_NON_MEASUREMENT_TIME_STATIC_S": "4",
        "TRACKER_MAX_UNRELIABLE_TIME_S": "0.5",
    }
    settings = load(file, environment, qos=1, prefix=None)
    assert (settings.qos, settings.prefix, settings.scene_file) == (
        1,
        "site/a",
        tmp_path / "s.json",
    )
    assert settings.tracking == Settings(coast_s=3, memory_s=7, confirm_s=0.5)


TRACKER_FILE = {
    "infrastructure": {
        "mqtt": {"host": "broker", "port": 1883, "tls": {"ca_cert_path": "/run/ca"}},
        "manager": {"url": "https://web", "auth_path": "/run/auth"},
        "tracker": {"healthcheck": {"port": 9000}},
        "ntp": {"server": "ntp"},
    },
    "scenes": {"source": "api", "file_path": "scenes.json"},
    "tracking": {"non_measurement_time_dynamic_s": 0.8, "non_measurement_time_static_s": 1.6},
}


def test_the_trackers_file_means_tls_whatever_the_port(load):
    settings = load(TRACKER_FILE, {"FLOORTRACK_HTTP": "0.0.0.0"})
    assert settings.broker.get_secret_value() == "mqtts://broker:1883"
    assert (settings.ca_cert, settings.manager) == (Path("/run/ca"), "https://web")
    assert (settings.scene_file, settings.coast_s) == (None, 1.6)
    assert settings.http_address == Address("0.0.0.0", 9000)
    assert settings.ignored == ("infrastructure.ntp.server",)


def test_tracker_variables_beat_the_trackers_file(load, tmp_path):
    environment = {
        "TRACKER_MQTT_PORT": "1884",
        "TRACKER_MQTT_HOST": "",
        "TRACKER_MQTT_INSECURE": "yes",
        "TRACKER_SCENES_SOURCE": "file",
        "TRACKER_LOG_LEVEL": "warn",
    }
    settings = load(TRACKER_FILE, environment)
    assert (str(settings.endpoint()), settings.log_level) == ("mqtt://broker:1884", "warning")
    assert (settings.scene_file, settings.manager) == (tmp_path / "scenes.json", None)


def test_a_scene_file_on_the_command_line_replaces_the_manager(load):
    assert load(TRACKER_FILE, scene_file=Path("mine.json")).manager is None


def test_the_highest_layer_chooses_between_a_scene_file_and_the_manager(load):
    manager = {"FLOORTRACK_MANAGER": "https://web", "FLOORTRACK_MANAGER_AUTH": "auth"}
    assert load({"scene_file": "filed.json"}, manager).scene_file is None
    assert load(None, manager, scene_file=Path("mine.json")).manager is None
    with pytest.raises(InputError, match="not both"):
        load(scene_file=Path("mine.json"), manager="https://web")


def test_a_variable_names_the_file_and_lists_hosts(tmp_path, monkeypatch):
    (tmp_path / "s.yaml").write_text("qos: 0")
    monkeypatch.setenv("FLOORTRACK_CONFIG", str(tmp_path / "s.yaml"))
    monkeypatch.setenv("FLOORTRACK_HTTP_HOSTS", "a.example, b.example")
    assert (load_settings().qos, load_settings().http_hosts) == (0, ("a.example", "b.example"))


def test_the_controllers_files(load):
    seconds = {"max_unreliable_time_s": 0.3, "suspended_track_timeout_secs": 20}
    assert load(seconds).tracking == Settings(confirm_s=0.3, memory_s=20)
    frames = {"max_unreliable_frames": 10, "non_measurement_frames_static": 16}
    assert load(frames | {"baseline_frame_rate": 20}).tracking == Settings(
        confirm_s=0.5, coast_s=0.8
    )


@pytest.mark.parametrize(
    ("file", "environment", "cause"),
    [
        ({"brokr": "x"}, {}, "did you mean broker"),
        ({"qos": 3}, {}, "qos is 3"),
        ({"coast_s": "nan"}, {}, "coast_s"),
        ({"shard": "2/2"}, {}, "I from 0 to N - 1"),
        ({"prefix": "a/#"}, {}, "not a usable topic"),
        ({"http": "http://host/x"}, {}, "HOST:PORT"),
        ({"broker": "mqtt://b", "ca_cert": "ca.pem"}, {}, "must be mqtts"),
        ({"user": "me"}, {}, "embedded broker has no users"),
        ({"manager": "https://me:s3cret@web"}, {}, "without a user"),
        ({"password": ["s3cret"]}, {}, "setting password"),
        ('broker: b\npassword: "s3cret', {}, "line 2"),
        ("password: *s3cret", {}, "line 1"),
        ("- a list", {}, "names with their values"),
        (None, {"TRACKER_MQTT_HOST": "b", "TRACKER_MQTT_INSECURE": "perhaps"}, "'perhaps'"),
        (None, {"TRACKER_SCENES_SOURCE": "ftp"}, "'api' or 'file'"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is(load, file, environment, cause):
    with pytest.raises(InputError, match=cause) as error:
        load(file, environment)
    assert "s3cret" not in str(error.value)


def test_credentials_come_from_the_url_or_a_file_and_are_never_printed(load, tmp_path):
    (tmp_path / "auth").write_text('{"user": "filed", "password": "s3cret"}')
    for given, user in [
        ({"broker": "mqtt://me:s3cre%74@[::1]"}, "me"),
        ({"broker": "[::1]:1883", "broker_auth": "auth"}, "filed"),
    ]:
        broker = (settings := load(given)).endpoint()
        assert (str(broker), broker.user, broker.password) == ("mqtt://[::1]:1883", user, "s3cret")
        assert "s3cre" not in repr(broker) + repr(settings)


@pytest.mark.parametrize(
    "url", ["http://me:s3cret@b", "mqtt://me:s3cret", "mqtt://me:1/s3cret@b", "mqtt://", "b:99999"]
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="mqtt://HOST:PORT") as error:
        Broker.parse(url)
    assert "s3cret" not in str(error.value)


def test_a_log_line_cannot_steer_the_terminal():
    record = logging.makeLogRecord({"msg": "Café \x1b[2J\nforged"})
    assert TerminalFormatter().format(record) == "Café \\x1b[2J\\nforged"
