"""A broker and the service on loopback, and a recording to play to them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from floortrack.calibration.scene.files import save_scenes
from floortrack.common.errors import InputError
from floortrack.evaluation.blackbox import BlackboxRun, exercise, running_service
from floortrack.evaluation.past import fill_past
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.recording import Recording, read_recording
from floortrack.evaluation.simulator.scenario import shipped
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.service.address import LOOPBACK, Address, Broker
from floortrack.tracker.service.mqtt.embedded import EmbeddedBroker


@dataclass(frozen=True)
class Demo:
    recording: Recording
    broker: Broker
    http: Address

    @classmethod
    @contextmanager
    def start(cls, dataset: str, http_port: int, mqtt_port: int) -> Iterator[Self]:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            if dataset in shipped() and not Path(dataset).exists():
                simulate(dataset).write(folder)  # which also draws its floor plan
                recording = replace(read_recording(folder), name=dataset)
            else:
                recording = open_dataset(dataset)
                save_scenes([recording.scene], folder / "scene.json")
            broker = stack.enter_context(EmbeddedBroker(free_address(mqtt_port))).broker
            http = free_address(http_port)
            fill_past(folder / "data", recording)
            settings = {"http": http, "data": folder / "data", "keep_paths": 1}
            stack.enter_context(running_service(folder / "scene.json", broker, settings))
            yield cls(recording, broker, http)

    def play(self, speed: float) -> BlackboxRun:
        return exercise(self.recording, self.broker, speed)


def free_address(port: int = 0) -> Address:
    """This port on loopback if it is free, and otherwise any that is."""
    try:
        listener = Address(LOOPBACK, port).listen("")
    except InputError:
        listener = Address(LOOPBACK, 0).listen("")
    with listener:
        return Address(LOOPBACK, listener.getsockname()[1])
