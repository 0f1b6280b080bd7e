"""The kinds of file that commands write, and replace without being asked."""

from contextlib import suppress
from pathlib import Path

from floortrack.common.documents import read_document
from floortrack.common.outputs import Kind, begins


def _keys(path: Path) -> set[str]:
    document = read_document(path)
    return set(document) if isinstance(document, dict) else set()


def _holds_scenes(path: Path) -> bool:
    from floortrack.calibration.scene.files import load_scenes

    return bool(load_scenes(path))


def _holds_scores(path: Path) -> bool:
    from floortrack.evaluation.comparison import read_runs

    read_runs(path)
    return True


_TEXT, _NUMBER = rb'"(\\.|[^"\\])*"', rb"[-+.\w]+"

_holds_track_text = begins(
    rb'\{"id":%b,"name":%b,"timestamp":%b,"objects":\[' % (3 * (_TEXT,))
    + rb"|timestamp,scene,time,id,category,x,y,z,"
    + rb'|\{"type":"FeatureCollection","generator":"floortrack"'
)


def _holds_tracks(path: Path) -> bool:
    if not begins(b"PAR1")(path):
        return _holds_track_text(path)
    with suppress(ImportError, ValueError, OSError):
        from pyarrow.parquet import read_schema

        return b"floortrack" in (read_schema(path).metadata or {})
    return False


TRACKS = Kind("tracks", _holds_tracks)
EVENTS = Kind("events", begins(rb'\{"timestamp":%b,"scene_id":' % _TEXT))
SCENES = Kind("scenes", _holds_scenes)
LENS = Kind("a lens", lambda path: _keys(path) == {"uid", "resolution", "intrinsics"})
SCORES = Kind("scores", _holds_scores)
REPORT = Kind("a report", begins(rb"(?s)<!DOCTYPE html>.*floortrack evaluation</title>"))
JUNIT = Kind("test results", begins(rb"<\?xml[^>]*>\s*<testsuites>"))
# A MOTChallenge file of image boxes has the same columns, but fills those that are -1 here.
SUBMISSION = Kind(
    "exported tracks",
    begins(rb"\d+,\d+,-1,-1,-1,-1,|(\d+ ){3}(%b ){5}(%b %b )?%b\r?\n" % (4 * (_NUMBER,))),
)
CALIBRATION_REPORT = Kind("a calibration report", begins(rb'\{\s*"coverage"'))
