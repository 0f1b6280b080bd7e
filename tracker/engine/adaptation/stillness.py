"""For how long nothing has moved in a camera's picture. A frozen one's boxes may still jitter."""

from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.models.fixtures import is_same_box
from floortrack.tracker.engine.records import SHOWN_BOXES
from floortrack.tracker.engine.workspace import Workspace


@routine
def _has_shown(camera: Record, rect: Floats, params: Record) -> bool:
    for age in range(1, SHOWN_BOXES + 1):
        if is_same_box(rect, camera.shown[(camera.shown_count - age) % SHOWN_BOXES], params):
            return True
    return False


@routine
def note_stillness(work: Workspace, frame: Record) -> None:
    """A picture is still for as long as it has only boxes that it has shown before."""
    camera = work.cameras[frame.camera]
    camera.still_s = camera.still_s + camera.period if frame.last == frame.cuboids else 0.0
    for i in range(frame.first, min(frame.cuboids, frame.first + SHOWN_BOXES // 2)):
        if not _has_shown(camera, work.rects[i], work.parameters[0]):
            for edge in range(4):
                camera.shown[camera.shown_count % SHOWN_BOXES, edge] = work.rects[i, edge]
            camera.shown_count, camera.still_s = camera.shown_count + 1, 0.0
