"""A scene that is laid over its plan while it runs."""

from cmath import rect

import numpy as np
import pytest

from floortrack.calibration.scene.motion import Motion
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.zones.monitor import ZoneMonitor


@pytest.mark.parametrize("motion", [Motion(rect(1, 3.0), 40 - 7j), Motion(rect(1.03, -1.0), 2j)])
def test_tracks_and_counts_carry_on(motion):
    shop = simulate("shop", seconds=11, fps=8, tripwires={"Middle": [[9, 0], [9, 12]]})
    frames = list(shop.frames())

    def run(later_scene):
        pipeline, zones = Pipeline(shop.scene), ZoneMonitor(shop.scene)
        for number, frame in enumerate(frames):
            if number == len(frames) * 3 // 4:
                pipeline.set_scene(later_scene)
                zones.set_scene(later_scene)
            for step in pipeline.push(frame):
                zones.update(tracks := step.tracks)
        counts = zones.counts()
        totals = [(zone["entries"], zone["exits"]) for zone in counts["regions"]]
        return tracks, totals + [(w["forward"], w["backward"]) for w in counts["tripwires"]]

    (still, counts), (moved, moved_counts) = run(shop.scene), run(motion.scene(shop.scene))
    assert (moved.ids, moved_counts) == (still.ids, counts) and sum(counts[-1]) > 0
    apart = moved.positions[:, :2] - motion.places(still.positions[:, :2])
    assert np.median(np.hypot(*apart.T)) < 0.05
