import pytest
from typer.testing import CliRunner

from floortrack.cli.main import app
from floortrack.evaluation.recording import write_recording
from tests.evaluation import made


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command line, in a folder that holds a small recording named `walk`."""
    monkeypatch.chdir(tmp_path)
    write_recording(made.recording(boxes="simulated"), tmp_path / "walk")

    def invoke(command, *more, status=0):
        arguments = [*command.split(), *map(str, more)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke
