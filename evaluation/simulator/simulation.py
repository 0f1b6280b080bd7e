"""A scenario played out with one seed. Every pass gives the same data, in constant memory."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.common.arrays import Floats
from floortrack.evaluation.recording import Recording, write_recording
from floortrack.evaluation.simulator import poses as at
from floortrack.evaluation.simulator.detector import LABELS, SimulatedDetector, identities
from floortrack.evaluation.simulator.paths import FloorGrid
from floortrack.evaluation.simulator.people import People
from floortrack.evaluation.simulator.plan import draw_plan
from floortrack.evaluation.simulator.rig import build_rig, shutter_times
from floortrack.evaluation.simulator.scenario import Scenario, load_scenario
from floortrack.evaluation.simulator.sight import Fixtures, in_view
from floortrack.evaluation.simulator.vehicles import Traffic
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

STRETCH_S = 5  # simulated at a time


def simulate(
    scenario: str | Path | Mapping[str, Any], /, seed: int | None = None, **overrides: Any
) -> "Simulation":
    """Play a shipped scenario, a file, or a file's contents, with any of its keys overridden."""
    return Simulation(load_scenario(scenario, **overrides), seed or 0)


class Simulation:
    """`scene` is what a tracker is told. `true_scene` has the cameras and clocks as they are."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario, self._seed = scenario, seed
        self._rig = build_rig(scenario, self._rng("rig"))
        self.scene = Scene(
            uid=_uid(scenario.name),
            name=scenario.name,
            cameras=tuple(station.told for station in self._rig),
            surfaces=scenario.surfaces,
            classes=scenario.classes,
            regions=tuple(
                Region(_uid(k), k, z.points, level=z.level) for k, z in scenario.regions.items()
            ),
            tripwires=tuple(
                Tripwire(_uid(k), k, z.points, z.level) for k, z in scenario.tripwires.items()
            ),
        )
        self.true_scene = replace(self.scene, cameras=tuple(s.true for s in self._rig))
        self._fixtures = Fixtures(np.reshape(scenario.blocks(), (-1, 5)), self.scene.ground)
        self.recording = Recording(
            scenario.name,
            self.scene,
            scenario.fps,
            self.frames,
            self.truth,
            "simulated",
            scenario.scored_area,
        )

    def frames(self) -> Iterator[Frame]:
        """Every camera's detections, in the order of their timestamps."""
        earliest_clock = min(station.true.clock_offset for station in self._rig)
        detectors: list[SimulatedDetector] = []
        pending: list[Frame] = []
        for start, stop, ticks in self._stretches():
            detectors = detectors or [
                SimulatedDetector(
                    self.scenario,
                    self._fixtures,
                    s.true,
                    ticks.shape[1],
                    self._seed,
                    self._rng(f"eye{i}"),
                )
                for i, s in enumerate(self._rig)
            ]
            for station, detector in zip(self._rig, detectors, strict=True):
                times = shutter_times(station.fps, station.shutter_s, start, stop)
                pending += detector.detect(times, at.poses_at(ticks, times - start))
            # A camera whose clock is behind may yet stamp a frame earlier than some of these.
            pending.sort(key=attrgetter("time"))
            ready = bisect_left(pending, at.START + stop + earliest_clock, key=attrgetter("time"))
            yield from pending[:ready]
            del pending[:ready]
        yield from pending

    def truth(self) -> Iterator[Snapshot]:
        """The objects in some camera's view, each time the last shutter of a round fires."""
        fps, cameras = self.scenario.fps, list(self.true_scene.cameras)
        first = max(station.shutter_s % (1 / fps) for station in self._rig)
        for start, stop, ticks in self._stretches():
            times = shutter_times(fps, first, start, stop)
            poses = at.poses_at(ticks, times - start)
            frame, slot = np.nonzero(
                in_view(cameras, poses, self._fixtures, self.scenario.detector.occlusion)
            )
            ids, rows = identities(poses, frame, slot).tolist(), poses[frame, slot]
            labels = LABELS[rows[:, at.KIND].astype(int)].tolist()
            positions, sizes = rows[:, :3], rows[:, at.LENGTH : at.HEIGHT + 1]
            headings = np.arctan2(rows[:, at.SIN], rows[:, at.COS])
            ends = np.searchsorted(frame, np.arange(len(times) + 1)).tolist()
            for time, a, b in zip((at.START + times).tolist(), ends, ends[1:], strict=False):
                yield Snapshot(
                    time, ids[a:b], labels[a:b], positions[a:b], sizes[a:b], headings[a:b]
                )

    def write(self, folder: Path) -> None:
        """A recording folder, with a floor plan as the scene's map."""
        write_recording(self.recording, folder, partial(draw_plan, self.scenario))

    @cached_property
    def _grid(self) -> FloorGrid:
        return FloorGrid(self.scenario, self.scene.ground)

    def _stretches(self) -> Iterator[tuple[float, float, Floats]]:
        """From when and until when, and the ticks that span that time."""
        scenario, rng, count = self.scenario, self._rng("traffic"), round(STRETCH_S / at.TICK_S)
        traffic = [Traffic(r, shift, rng) for r in scenario.routes for shift in r.shifts()]
        people = People(scenario, self._grid, self._rng("people")) if scenario.crowds else None

        def advance() -> Floats:
            poses = np.hstack(
                [np.empty((count, 0, at.COLUMNS)), *(t.advance(count) for t in traffic)]
            )
            return np.hstack([poses, people.advance(poses)]) if people else poses

        ticks = advance()  # thrown away, so that everybody is under way at the start
        for start in np.arange(0, scenario.seconds, STRETCH_S).tolist():
            ticks = np.vstack([ticks[-3:], advance()])
            yield start, min(start + STRETCH_S, scenario.seconds), ticks

    def _rng(self, purpose: str) -> np.random.Generator:
        """Separate streams, so that changing the detector or the faults moves nobody."""
        return np.random.default_rng([self._seed, *purpose.encode()])


def _uid(name: str) -> str:
    return "".join(letter if letter.isalnum() else "-" for letter in name.lower())
