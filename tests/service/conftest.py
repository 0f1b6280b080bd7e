import pytest

from benchmarks.mosquitto import PROGRAM, Mosquitto
from tests.service.rig import Client


@pytest.fixture(scope="session")
def needs_mosquitto():
    if not PROGRAM:
        pytest.skip("mosquitto is not installed")


@pytest.fixture
def mosquitto(needs_mosquitto, tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture
def client(mosquitto):
    with Client(mosquitto.broker) as client:
        yield client
