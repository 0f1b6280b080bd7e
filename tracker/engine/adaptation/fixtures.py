"""Learn which of a camera's boxes are fixtures."""

from floortrack.common.arrays import Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.models.fixtures import find_fixture
from floortrack.tracker.engine.workspace import Workspace


@routine
def _weakest(camera: Record) -> int:
    weakest = 0
    for row in range(len(camera.fixtures)):
        weakest = row if camera.denied_s[row] < camera.denied_s[weakest] else weakest
    return weakest


@routine
def _is_denied(track: Record, params: Record) -> bool:
    return not track.serial and track.log_odds < params.denied_log_odds


@routine
def learn_fixtures(work: Workspace, frame: Record) -> None:
    """One's standing grows while it is denied, and fades while it is absent or shared."""
    camera, params = work.cameras[frame.camera], work.parameters[0]
    fade = camera.period * params.fixture_fade
    for i in range(frame.first, frame.cuboids):
        detection, rect = work.detections[i], work.rects[i]
        t = detection.owner
        if t >= 0 and work.claims[t].hits > 1:
            continue
        denied = t >= 0 and _is_denied(work.tracks[t], params)
        row = find_fixture(camera, rect, params) if denied or detection.is_fixture else -1
        if denied and row < 0:
            row = _weakest(camera)
            camera.denied_s[row] = 0.0
        if row >= 0:
            share = camera.period / (camera.denied_s[row] + camera.period + 1e-9)
            for edge in range(4):
                camera.fixtures[row, edge] += share * (rect[edge] - camera.fixtures[row, edge])
            camera.denied_s[row] += fade + camera.period * denied
    for row in range(len(camera.fixtures)):
        camera.denied_s[row] = min(max(camera.denied_s[row] - fade, 0.0), params.learning_s / 2)
