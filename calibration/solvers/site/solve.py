"""From each camera's footage to rigs that have been verified, and a verdict on each camera.

1. `floors`: each camera alone gets a floor, for each focal length that it may have.
2. `growth`: `votes` lay one camera's floor on another's, `placement` follows up the best, and
   `agreement` says whether the result is beyond chance.
3. All cameras of a rig are adjusted together, and `verification` tries them on held-out boxes.
4. `frame` and `clocks` settle what people cannot tell.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.bundle import BEND, CLOCK
from floortrack.calibration.solvers.people.footing import FLAT
from floortrack.calibration.solvers.site import timeline, verdicts
from floortrack.calibration.solvers.site.clocks import settled_offsets
from floortrack.calibration.solvers.site.floors import find_floors
from floortrack.calibration.solvers.site.frame import Length, Scale, find_scale, squared_up
from floortrack.calibration.solvers.site.growth import Growth
from floortrack.calibration.solvers.site.lone import fit_alone
from floortrack.calibration.solvers.site.placement import CONVINCING, LEAST_SHARE
from floortrack.calibration.solvers.site.rig import TIGHT, Rig
from floortrack.calibration.solvers.site.subject import Subject, bend_of
from floortrack.calibration.solvers.site.verdicts import Placing
from floortrack.calibration.solvers.site.verification import (
    LASTING,
    Draws,
    draw,
    held_out,
    looseness,
)
from floortrack.common.arrays import Floats

ALLOWANCES = (0.5, 0.3, 0.2, TIGHT)  # metres; the first lets a long loop of cameras close
PEOPLE = 500  # of each overlap, in the last adjustments
WORST_M = 0.8  # of expected error
MOST_PINCUSHION = 0.15  # k1; more than that is a fit to the detector's biases, and no lens
LONGEST_LENS = 4.5  # image widths; a fit that goes beyond has run away
ENOUGH_S = 25.0  # of walking in a camera's view, before it can be said to share that with no other

Progress = Callable[
    [str, float], None
]  # what is being done, and the share of the work that is done


@dataclass(frozen=True)
class Site:
    """Cameras that share a floor."""

    cameras: tuple[Camera, ...]
    scale: Scale | None  # None where cameras of known pose give the frame
    paths: list[Floats]  # (k, 2) metres, of each walk that was used


@dataclass(frozen=True)
class Solution:
    sites: list[Site]  # the largest first; none if no camera could be placed
    placings: list[Placing]  # in the order of the cameras


def solve(
    subjects: Sequence[Subject],
    lengths: Sequence[Length] = (),
    progress: Progress | None = None,
    ground: Ground = FLAT,
) -> Solution:
    """Place the cameras whose pose is not known. If any is known, only their site is made,
    and the `ground` is theirs."""
    return _Solver(subjects, lengths, progress or (lambda doing, done: None), ground).solve()


class _Solver:
    def __init__(
        self,
        subjects: Sequence[Subject],
        lengths: Sequence[Length],
        progress: Progress,
        ground: Ground,
    ) -> None:
        self._ground = ground
        self._subjects, self._lengths, self._progress = list(subjects), lengths, progress
        self._uids = [subject.camera.uid for subject in subjects]
        self._anchored = any(subject.known == "pose" for subject in subjects)
        self._placings: dict[int, Placing] = {}
        self._offsets: dict[int, float] = {}

    def solve(self) -> Solution:
        able = []
        for index, subject in enumerate(self._subjects):
            if subject.known == "pose":
                self._placings[index] = Placing(self._uids[index], "kept", "it is as it was")
            elif hindrance := verdicts.hindrance(subject):
                self._leave_out(index, hindrance)
            else:
                able.append(index)
        sites = sorted(self._sites(able), key=lambda site: -len(site.cameras)) if able else []
        self._progress("done", 1.0)
        return Solution(sites, [self._placings[index] for index in range(len(self._uids))])

    def _sites(self, able: list[int]) -> Iterator[Site]:
        growth = self._floors(able)
        for index in growth.dissenters:
            detail = "it is as it was, but disagrees with the others, so nothing was placed by it"
            self._placings[index] = Placing(self._uids[index], "kept", detail)
        rigs = growth.grow(
            lambda i, done: self._progress(f"placing {self._uids[i]}", 0.2 + done / 2)
        )
        while rigs:
            rig = rigs.pop()
            if len(rig.members) == 1 or not rig.movable or rig.anchored != self._anchored:
                continue
            self._progress(
                "adjusting and verifying", 0.7 + 0.3 * len(self._placings) / len(self._uids)
            )
            if site := self._verified(rig, growth):
                yield site
            else:
                rigs += rig.without(self._placings).parts()
        for index in sorted(set(able) - self._placings.keys()):
            if site := self._unplaced(index, growth):
                yield site

    def _floors(self, able: list[int]) -> Growth:
        self._rough = timeline.rough_offsets(self._subjects)
        subjects = list(map(timeline.on_one_clock, self._subjects, self._rough))
        instants = timeline.choose_instants([subject.footage for subject in subjects], able)
        subjects, floors = [timeline.trimmed(subject, instants) for subject in subjects], {}
        for done, index in enumerate(able):
            self._progress(f"finding the floor of {self._uids[index]}", 0.2 * done / len(able))
            if found := find_floors(subjects[index]):
                floors[index] = found
            else:
                self._leave_out(index, verdicts.hindrance(subjects[index]) or verdicts.NO_FLOOR)
        return Growth(subjects, floors, instants, self._ground)

    def _verified(self, rig: Rig, growth: Growth) -> Site | None:
        """None if it has fallen apart, or if its worst camera had to be left out."""
        draws = self._polish(rig)
        if len(rig.parts()) > 1:
            return None
        for index in rig.movable:
            camera = rig.members[index].camera
            solved = self._subjects[index].known == "size"
            if solved and camera.matrix[0, 0] > LONGEST_LENS * max(camera.resolution):
                self._leave_out(index, verdicts.NO_LENS)
                return None
        proofs = held_out(rig)
        loose = {index: looseness(rig, draws, index) for index in proofs}
        errors = {index: np.hypot(proofs[index].gap_m, loose[index].people_m) for index in proofs}
        unproven = [
            index
            for index, proof in proofs.items()
            if proof.evidence < CONVINCING
            or proof.share < LEAST_SHARE
            or not rig.is_grounded(index)
        ]
        if failed := unproven or [index for index in errors if not errors[index] <= WORST_M]:
            worst = min(failed, key=lambda i: proofs[i].share if unproven else -errors[i])
            problem = (
                "does not hold for boxes that it was not fitted on"
                if unproven
                else f"could misplace people by {errors[worst]:.1f} m"
            )
            remedy = verdicts.more_walking(self._uids[worst], self._neighbours(rig, worst)[0])
            self._leave_out(worst, f"its best pose {problem}: {remedy}")
            return None
        site = self._site(rig, draws, np.mean([each.stretches for each in loose.values()], axis=0))
        for index, proof in proofs.items():
            uid, error = self._uids[index], errors[index] * (site.scale.factor if site.scale else 1)
            placing = verdicts.placed(
                uid, self._neighbours(rig, index), float(error), proof, loose[index], site.scale
            )
            if (other := growth.nearly_joined(index)) is not None:
                remedy = verdicts.more_walking(uid, self._uids[other])
                placing = replace(
                    placing, detail=f"{placing.detail}; it may overlap another too: {remedy}"
                )
            self._placings[index] = placing
        return site

    def _polish(self, rig: Rig) -> Draws:
        """Adjust all cameras together, settle their clocks, and drop doubtful distortion."""
        rig.held[:] = False
        for allowance in ALLOWANCES:
            rig.rematch(list(rig.members), allowance)
            involved, fit = rig.adjust(rig.movable, PEOPLE)
        fitted = {i: self._rough[i] + each.camera.clock_offset for i, each in rig.members.items()}
        offsets, zero = settled_offsets(self._subjects, fitted)
        self._offsets |= offsets
        variances = dict(zip(involved, np.diag(fit.covariance()[:, BEND, :, BEND]), strict=True))
        for index in rig.movable:
            camera = rig.members[index].camera
            flat = abs(bend_of(camera)) < LASTING * np.sqrt(variances[index])
            flat |= self._subjects[index].known == "size" and bend_of(camera) > MOST_PINCUSHION
            rig.held[index, [BEND, CLOCK]] = flat, True
            camera = replace(camera, distortion=()) if flat else camera
            rig.put(index, replace(camera, clock_offset=offsets[index] + zero - self._rough[index]))
        rig.rematch(list(rig.members), TIGHT)
        return draw(*rig.adjust(rig.movable, PEOPLE))

    def _unplaced(self, index: int, growth: Growth) -> Site | None:
        """A camera gets a floor of its own only where a shared view would have shown."""
        rig, other, uid = growth.alone(index), growth.nearly_joined(index), self._uids[index]
        prints, interval = rig.members[index].footprints, np.median(np.diff(rig.instants))
        walked = len(np.unique(prints.instant[prints.walking])) * interval
        thronged = len(self._uids) == 1 and prints.walking.sum() * interval > 4 * ENOUGH_S
        if other is not None:
            detail = (
                f"its place is not yet certain: {verdicts.more_walking(uid, self._uids[other])}"
            )
        elif walked < ENOUGH_S and not thronged:
            detail = f"people walk in its view for only {walked:.0f} s: record a minute of that"
        elif self._anchored:
            detail = (
                "it shares nobody with the scene: people must walk where another camera sees too"
            )
        elif not (lone := fit_alone(index, growth.floors[index][0])):
            detail = verdicts.NO_FLOOR
        else:
            floor, draws, zoom_sd = lone
            rig.shape = floor.shape
            rig.put(index, floor.camera)
            self._offsets[index], loose = 0.0, looseness(rig, draws, index)
            error = float(np.hypot(loose.people_m, TIGHT))
            self._placings[index] = verdicts.alone(uid, error, zoom_sd, len(self._uids) > 1)
            return self._site(rig, draws, loose.stretches)
        self._leave_out(index, detail)
        return None

    def _site(self, rig: Rig, draws: Draws, stretches: Floats) -> Site:
        order, paths, scale = sorted(rig.members), rig.paths(), None
        cameras = [rig.members[index].camera for index in order]
        if not rig.anchored:
            scale = find_scale(cameras, draws, self._lengths, rig.walkers(), stretches)
            cameras, places = squared_up(cameras, np.vstack(paths), scale.factor)
            paths = np.split(places, np.cumsum([len(path) for path in paths])[:-1])
        timed = (
            replace(camera, clock_offset=float(self._offsets[index]))
            if index in rig.movable
            else self._subjects[index].camera
            for index, camera in zip(order, cameras, strict=True)
        )
        return Site(tuple(timed), scale, paths)

    def _neighbours(self, rig: Rig, index: int) -> list[str]:
        links = rig.links(index)
        return [self._uids[other] for other in sorted(links, key=lambda other: -links[other])]

    def _leave_out(self, index: int, detail: str) -> None:
        self._placings[index] = verdicts.left_out(self._uids[index], detail)
