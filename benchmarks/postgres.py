"""PostgreSQL on a free loopback port, for the benchmarks and the tests."""

import os
import shutil
import subprocess
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

from floortrack.evaluation.demo import free_address

_DEBIAN = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
PROGRAM = shutil.which("pg_ctl", path=os.pathsep.join([os.environ["PATH"], *_DEBIAN]))


class Postgres:
    def __init__(self) -> None:
        if not PROGRAM:
            raise FileNotFoundError("PostgreSQL is not installed")
        self._program, self._address, self._numbers = PROGRAM, free_address(), count()
        self._folder = Path(mkdtemp(prefix="floortrack-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("init", "-o", "--auth=trust --username=tester --encoding=UTF8 --no-sync")

    def start(self) -> None:
        host, port = self._address
        self._control("start", "-l", "log", "-o", f"-h {host} -p {port} -k ''")

    def stop(self) -> None:
        """As in a crash."""
        self._control("stop", "-m", "immediate")

    def new_database(self) -> str:
        """Its URL."""
        import psycopg

        server, name = f"postgresql://tester:secret@{self._address}", f"store{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}".encode())
        return f"{server}/{name}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def _control(self, *arguments: str) -> None:
        command = [self._program, "-D", "data", "--silent", *arguments]
        subprocess.run(command, check=True, cwd=self._folder, user=self._user)
