import pytest

from tests.video.films import SquareFinder


@pytest.fixture
def batches(monkeypatch, tmp_path):
    """Puts the square finder in the model's place, and lists the batch sizes that it was given."""
    monkeypatch.setattr("floortrack.tracker.video.models.Detector", SquareFinder)
    monkeypatch.setattr(SquareFinder, "batches", [])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return SquareFinder.batches
