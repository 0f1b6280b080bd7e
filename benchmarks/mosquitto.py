"""Mosquitto on a free loopback port, for the benchmarks and the tests."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import Self

from floortrack.evaluation.demo import free_address
from floortrack.tracker.service.address import Broker

PROGRAM = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
OPEN = "allow_anonymous true\nset_tcp_nodelay true\nmax_inflight_messages 200\n"


class Mosquitto:
    def __init__(self, folder: Path, options: str = OPEN) -> None:
        self.broker = Broker(free_address())
        host, port = self.broker.address
        self._config = folder / f"mosquitto-{port}.conf"
        self._config.write_text(f"user {getpass.getuser()}\nlistener {port} {host}\n{options}")

    def start(self) -> None:
        if not PROGRAM:
            raise FileNotFoundError("mosquitto is not installed")
        self._process = subprocess.Popen([PROGRAM, "-c", self._config], stderr=subprocess.DEVNULL)
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(self.broker.address) == 0:
                    return
            time.sleep(0.02)
        raise ChildProcessError(f"mosquitto did not start with {self._config}")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
