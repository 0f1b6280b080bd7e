"""Where the store is, its connections, and who may write. The only module that knows dialects."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_state_path
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
)
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from floortrack.common.errors import InputError
from floortrack.tracker.store.places import is_folder

FILE_NAME = "floortrack.sqlite"
MIGRATIONS = Path(__file__).with_name("migrations")
PATIENCE_S = 5  # for a connection, or for another process's transaction


class StoreError(InputError):
    """The store cannot be used just now."""


class Store(ABC):
    """Any thread may read. One thread writes, and claims the scenes that it writes."""

    claims_lapse = False  # when the database fails

    def __init__(self, engine: Engine, name: str) -> None:
        self.name = name  # without a password
        self._engine = engine
        self._writer: Connection | None = None
        self._migrated, self._migrating = False, Lock()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explaining(), self._connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction."""
        with self._explaining():
            self._writer = self._writer or self._connect()
            with self._writer.begin():
                yield self._writer

    @abstractmethod
    def claim(self, scene: str) -> bool:
        """Become the scene's only writer, unless it has one. A claim ends with its process."""

    @abstractmethod
    def release(self, scene: str) -> None: ...

    @abstractmethod
    def check(self) -> None:
        """Raises if the claims may have lapsed."""

    @abstractmethod
    def scrub(self) -> None:
        """Leave as little as can be of what has been deleted."""

    def recover(self, failure: Exception) -> None:
        """After a failure, the next use starts afresh, with whatever is there by then."""
        self._hang_up()

    def close(self) -> None:
        self._hang_up()

    def _hang_up(self) -> None:
        if self._writer:
            with suppress(SQLAlchemyError):
                self._writer.invalidate()
                self._writer.close()
        self._writer, self._migrated = None, False
        self._engine.dispose()

    @abstractmethod
    def _exclude_others(self, connection: Connection) -> None:
        """Until the end of this transaction, which may change tables."""

    def _connect(self) -> Connection:
        with self._explaining(OSError):
            with self._migrating:
                if not self._migrated:
                    self._migrate()
                    self._migrated = True
            return self._engine.connect()

    def _migrate(self) -> None:
        known = sorted(path.stem for path in MIGRATIONS.glob("versions/*.py"))
        with self._engine.begin() as connection:
            version = None
            if inspect(connection).has_table("alembic_version"):
                version = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar()
            if version and version not in known:
                problem = "a newer floortrack, or another program, has made it"
                raise StoreError(f"cannot use the store at {self.name}: {problem}")
            if version != known[-1]:
                from alembic import command, config  # which is slow to load

                self._exclude_others(connection)
                settings = config.Config(attributes={"connection": connection})
                settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(settings, "head")

    @contextmanager
    def _explaining(self, kind: type[Exception] = SQLAlchemyError) -> Iterator[None]:
        """SQLAlchemy's own messages quote the statement and its values."""
        try:
            yield
        except (SQLAlchemyError, kind) as error:
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise StoreError(f"cannot use the store at {self.name}: {cause}") from None


class SqliteStore(Store):
    def __init__(self, folder: Path) -> None:
        self._folder, self._claims = folder, dict[str, BaseFileLock]()
        url = URL.create("sqlite", database=str(folder / FILE_NAME))
        engine = create_engine(url, connect_args={"timeout": PATIENCE_S})
        event.listen(engine, "do_connect", self._create)
        event.listen(engine, "connect", self._configure)
        super().__init__(engine, str(folder))

    def claim(self, scene: str) -> bool:
        if scene not in self._claims:
            name = f"writer-{_number(scene) % 2**64:016x}.lock"
            lock = FileLock(self._folder / name, timeout=0, mode=0o600, thread_local=False)
            with self._explaining(OSError), suppress(Timeout):
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                lock.acquire()
                self._claims[scene] = lock
        return scene in self._claims

    def release(self, scene: str) -> None:
        if lock := self._claims.pop(scene, None):
            lock.release()

    def check(self) -> None:
        """A file's lock outlasts any failure of the database."""

    def scrub(self) -> None:
        with self.writing() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def recover(self, failure: Exception) -> None:
        """On a full disk, open connections can still read, and new ones could not be made."""
        cause = getattr(failure.__context__, "orig", None)
        if not getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            super().recover(failure)

    def close(self) -> None:
        super().close()
        for scene in list(self._claims):
            self.release(scene)

    def _exclude_others(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _create(self, *_: Any) -> None:
        """For its owner only. SQLite gives the files beside it the same mode."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):  # closing one that is open would drop SQLite's locks on it
            (self._folder / FILE_NAME).touch(0o600, exist_ok=False)

    def _configure(self, connection: Any, _: Any) -> None:
        # A commit then needs no flush, and outlasts the process, though not a power cut.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(f"PRAGMA journal_size_limit = {2**24}")
        connection.execute("PRAGMA secure_delete = ON")


class PostgresStore(Store):
    """Claims are advisory locks of the writing connection, so nobody can write without one."""

    claims_lapse = True

    def __init__(self, url: URL) -> None:
        # Either end notices within some 10 s that the other's machine has gone.
        alive = {"keepalives_idle": 4, "keepalives_interval": 2, "keepalives_count": 3}
        self._server_options = {f"tcp_{name}": value for name, value in alive.items()}
        options = alive | {"connect_timeout": PATIENCE_S, "tcp_user_timeout": 10_000}
        try:
            engine = create_engine(
                url.set(drivername="postgresql+psycopg"),
                connect_args={key: value for key, value in options.items() if key not in url.query},
                pool_pre_ping=True,
            )
        except ImportError:
            remedy = "install floortrack with its extra: pip install '.[postgres]'"
            raise InputError(f"PostgreSQL needs psycopg: {remedy}") from None
        place = URL.create("postgresql", host=url.host, port=url.port, database=url.database)
        super().__init__(engine, str(place))

    def claim(self, scene: str) -> bool:
        with self.writing() as connection:
            if claimed := connection.scalar(select(func.pg_try_advisory_lock(_number(scene)))):
                for name, value in self._server_options.items():
                    connection.execute(select(func.set_config(name, str(value), False)))
        return bool(claimed)

    def release(self, scene: str) -> None:
        with self.writing() as connection:
            connection.execute(select(func.pg_advisory_unlock(_number(scene))))

    def check(self) -> None:
        with self.writing() as connection:
            connection.execute(select(1))

    def scrub(self) -> None:
        """The server's own vacuum does what can be done."""

    def _exclude_others(self, connection: Connection) -> None:
        connection.execute(select(func.pg_advisory_xact_lock(_number("/migrations"))))


def open_store(place: str | Path | None, existing: bool = False) -> Store:
    """A folder, a PostgreSQL URL, or None for the user's state folder. Nothing is touched yet."""
    if is_folder(place):
        folder = Path(place).expanduser() if place else user_state_path("floortrack", False)
        folder = folder.parent if folder.name == FILE_NAME else folder
        if existing and not (folder / FILE_NAME).exists():
            raise InputError(f"there is no store in {folder}: give its folder with --data")
        return SqliteStore(folder.absolute())
    with suppress(ArgumentError, ValueError):
        if (url := make_url(str(place))).get_backend_name() in ("postgresql", "postgres"):
            return PostgresStore(url)
    raise InputError("data must be a folder, or a URL like postgresql://USER:PASSWORD@HOST/NAME")


def _number(scene: str) -> int:
    digest = hashlib.blake2b(scene.encode(), digest_size=8, person=b"floortrack").digest()
    return int.from_bytes(digest, signed=True)
