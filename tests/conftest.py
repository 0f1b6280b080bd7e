from pathlib import Path
from uuid import uuid4

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Third-party recordings and samples, which are kept beside the checkout, not in it."""
    if not SHARED.is_dir():
        pytest.skip("the real recordings are not in ../shared")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def state_folder_of_the_run(tmp_path_factory):
    """Nothing, and no process that a test starts, may reach the user's own store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("FLOORTRACK_DATA", raising=False)
        yield


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """And no test finds what another has left. The folder is made only if it is used."""
    folder = tmp_path_factory.getbasetemp() / "states" / uuid4().hex
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder / "floortrack"


@pytest.fixture(scope="session")
def postgres():
    from benchmarks.postgres import PROGRAM, Postgres

    if not PROGRAM:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def data(request, tmp_path):
    """The place of an empty store, of either kind."""
    if request.param == "sqlite":
        return str(tmp_path / "data")
    return request.getfixturevalue("postgres").new_database()
