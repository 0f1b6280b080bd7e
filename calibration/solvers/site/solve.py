"""From each camera's footage to rigs that have been verified, and a verdict on each camera."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.people.bundle import BEND, CLOCK
from floortrack.calibration.solvers.pose import refocused
from floortrack.calibration.solvers.site import timeline
from floortrack.calibration.solvers.site.clocks import settled_offsets
from floortrack.calibration.solvers.site.floors import FEWEST_WHOLE, find_floors, whole_walkers
from floortrack.calibration.solvers.site.frame import Length, Scale, find_scale, squared_up
from floortrack.calibration.solvers.site.growth import Growth
from floortrack.calibration.solvers.site.lone import fit_alone
from floortrack.calibration.solvers.site.placement import CONVINCING, LEAST_SHARE
from floortrack.calibration.solvers.site.rig import TIGHT, Rig
from floortrack.calibration.solvers.site.subject import Subject, bend_of
from floortrack.calibration.solvers.site.verification import LASTING, draw, held_out, looseness
from floortrack.common.arrays import Floats

ALLOWANCES = (0.5, 0.25, TIGHT)  # metres; the first lets a long loop of cameras close
PEOPLE = 500  # of each overlap, in the last adjustments
GOOD_M, WORST_M = 0.3, 0.6  # of expected error
ENOUGH_S = 25.0  # of walking in a camera's view, before it can be said to share that with no other

Progress = Callable[
    [str, float], None
]  # what is being done, and the share of the work that is done
Status = Literal["good", "rough", "alone", "kept", "left out"]


@dataclass(frozen=True)
class Placing:
    """The verdict on one camera."""

    camera: str
    status: Status
    detail: str  # a sentence for the user, about "it"
    error_m: float | None = None  # to expect in where it puts people, against its neighbours
    shared_boxes: int = 0  # held out, and of people that another camera saw too


@dataclass(frozen=True)
class Site:
    """Cameras that share a floor."""

    cameras: tuple[Camera, ...]
    scale: Scale | None  # None where cameras of known pose give the frame
    paths: list[Floats]  # (k, 2) metres, of each walk that was used


@dataclass(frozen=True)
class Solution:
    sites: list[Site]  # the largest first
    placings: list[Placing]  # in the order of the subjects


def solve(
    subjects: Sequence[Subject], lengths: Sequence[Length] = (), progress: Progress | None = None
) -> Solution:
    """Place the cameras whose pose is not known. If any is known, only their site is made."""
    return _Solver(subjects, lengths, progress or (lambda doing, done: None)).solve()


class _Solver:
    def __init__(
        self, subjects: Sequence[Subject], lengths: Sequence[Length], progress: Progress
    ) -> None:
        self._subjects, self._lengths, self._progress = list(subjects), lengths, progress
        self._uids = [subject.camera.uid for subject in subjects]
        self._placings: dict[int, Placing] = {}
        self._offsets: dict[int, float] = {}

    def solve(self) -> Solution:
        unknown = [i for i, subject in enumerate(self._subjects) if subject.known != "pose"]
        able = any(len(whole_walkers(self._subjects[i])) >= FEWEST_WHOLE for i in unknown)
        sites = sorted(self._sites(unknown), key=lambda site: -len(site.cameras)) if able else []
        for index, subject in enumerate(self._subjects):
            if subject.known == "pose":
                self._placings.setdefault(index, Placing(self._uids[index], "kept", "as it was"))
            elif index not in self._placings:
                self._leave_out(index, _why_no_floor(subject))
        self._progress("done", 1.0)
        return Solution(sites, [self._placings[index] for index in range(len(self._uids))])

    def _sites(self, unknown: list[int]) -> Iterator[Site]:
        self._rough = timeline.rough_offsets(self._subjects)
        subjects = list(map(timeline.on_one_clock, self._subjects, self._rough))
        instants = timeline.choose_instants(subjects)
        subjects, floors = [timeline.trimmed(subject, instants) for subject in subjects], {}
        for done, index in enumerate(unknown):
            self._progress(f"finding the floor of {self._uids[index]}", 0.2 * done / len(unknown))
            if found := find_floors(subjects[index]):
                floors[index] = found

        def report(index: int, done: float) -> None:
            self._progress(f"placing {self._uids[index]}", 0.2 + 0.6 * done)

        growth = Growth(subjects, floors, instants)
        for index in growth.dissenters:
            detail = "but it disagrees with the other cameras, so nothing was placed by it"
            self._placings[index] = Placing(self._uids[index], "kept", f"as it was, {detail}")
        rigs, anchored = growth.grow(report), len(unknown) < len(subjects)
        while rigs:
            self._progress(
                "adjusting and verifying", 0.8 + 0.2 * len(self._placings) / len(subjects)
            )
            rig = rigs.pop()
            if len(rig.members) == 1 or not rig.movable or rig.anchored != anchored:
                continue
            if site := self._verified(rig):
                yield site
            else:
                rigs += rig.without(self._placings).parts()
        for index in sorted(floors.keys() - self._placings.keys()):
            if site := self._unplaced(index, growth):
                yield site

    def _verified(self, rig: Rig) -> Site | None:
        """None if it has fallen apart, or if its worst camera had to be left out."""
        draws = self._polish(rig)
        if len(rig.parts()) > 1:
            return None
        proofs = held_out(rig)
        errors = {i: np.hypot(p.gap_m, looseness(rig, draws, i)) for i, p in proofs.items()}
        unproven = [
            index
            for index, proof in proofs.items()
            if proof.evidence < CONVINCING or proof.share < LEAST_SHARE
        ]
        if failed := unproven or [index for index in errors if not errors[index] <= WORST_M]:
            worst = min(failed, key=lambda i: proofs[i].share if unproven else -errors[i])
            problem = (
                "its best pose does not hold for boxes that it was not fitted on"
                if unproven
                else f"its best pose could misplace people by {errors[worst]:.1f} m"
            )
            self._leave_out(worst, f"{problem}: {self._remedy(worst, rig)}")
            return None
        site = self._site(rig, draws)
        for index, proof in proofs.items():
            error, links = (
                errors[index] * (site.scale.factor if site.scale else 1),
                rig.links(index),
            )
            names = [self._uids[other] for other in sorted(links, key=lambda o: -links[o])]
            detail = f"it shares people with {', '.join(names[:3])}"
            detail += f" and {len(names) - 3} more" * (len(names) > 3)
            detail += f"; to do better, {self._remedy(index, rig)}" * bool(error > GOOD_M)
            status: Status = "rough" if error > GOOD_M else "good"
            self._placings[index] = Placing(self._uids[index], status, detail, error, proof.people)
        return site

    def _polish(self, rig: Rig) -> list[dict[int, Camera]]:
        """Adjust all cameras together, settle their clocks, and drop distortion that does not show."""
        rig.held[:] = False
        for allowance in ALLOWANCES:
            rig.rematch(list(rig.members), allowance)
            involved, fit = rig.adjust(rig.movable, PEOPLE)
        fitted = {
            i: self._rough[i] + member.camera.clock_offset for i, member in rig.members.items()
        }
        offsets, zero = settled_offsets(self._subjects, fitted)
        self._offsets |= offsets
        spreads = dict(
            zip(involved, np.sqrt(np.diag(fit.covariance()[:, BEND, :, BEND])), strict=True)
        )
        for index in rig.movable:
            camera = rig.members[index].camera
            flat = abs(bend_of(camera)) < LASTING * spreads[index]
            rig.held[index, [BEND, CLOCK]] = flat, True
            camera = refocused(camera, 0.0, -bend_of(camera)) if flat else camera
            rig.put(index, replace(camera, clock_offset=offsets[index] + zero - self._rough[index]))
        rig.rematch(list(rig.members), TIGHT)
        return draw(*rig.adjust(rig.movable, PEOPLE))

    def _unplaced(self, index: int, growth: Growth) -> Site | None:
        """A camera gets a floor of its own only where a shared view would have shown."""
        rig, other = growth.alone(index), growth.nearly_joined(index)
        prints, interval = rig.members[index].footprints, np.median(np.diff(rig.instants))
        walked = len(np.unique(prints.instant[prints.walking])) * interval
        if other is not None:
            both = f"where both {self._uids[index]} and {self._uids[other]} see them"
            detail = f"its place is not yet certain: more people must walk {both}"
        elif walked < ENOUGH_S:
            detail = f"people walk in its view for only {walked:.0f} s: record a minute of that"
        elif any(subject.known == "pose" for subject in self._subjects):
            detail = (
                "it shares nobody with the scene: people must walk where another camera sees too"
            )
        else:
            return self._lone(index, growth)
        self._leave_out(index, detail)
        return None

    def _lone(self, index: int, growth: Growth) -> Site:
        rig = growth.alone(index)
        draws = fit_alone(rig, growth.floors[index][0])
        site, detail = self._site(rig, draws), "it has a floor of its own"
        if len(self._uids) > 1:
            detail += ", as it shares nobody with another camera"
        if rig.subjects[index].known == "size":
            detail += "; one view leaves its focal length unsure, which a known lens would mend"
        error = looseness(rig, draws, index) * (site.scale.factor if site.scale else 1)
        self._placings[index] = Placing(self._uids[index], "alone", detail, error)
        return site

    def _site(self, rig: Rig, draws: list[dict[int, Camera]]) -> Site:
        order = sorted(rig.members)
        cameras = [rig.members[index].camera for index in order]
        paths, scale = rig.paths(), None
        if not rig.anchored:
            scale = find_scale(cameras, draws, self._lengths, rig.walkers())
            cameras, places = squared_up(cameras, np.vstack(paths), scale.factor)
            paths = np.split(places, np.cumsum([len(path) for path in paths])[:-1])
        timed = (
            replace(camera, clock_offset=self._offsets[index] if len(order) > 1 else 0.0)
            if index in rig.movable
            else self._subjects[index].camera
            for index, camera in zip(order, cameras, strict=True)
        )
        return Site(tuple(timed), scale, paths)

    def _remedy(self, index: int, rig: Rig) -> str:
        links = rig.links(index)
        other = self._uids[max(links, key=links.__getitem__)] if links else "another camera"
        return f"more people must walk, all over the floor that both {self._uids[index]} and {other} see"

    def _leave_out(self, index: int, detail: str) -> None:
        self._placings[index] = Placing(self._uids[index], "left out", detail)


def _why_no_floor(subject: Subject) -> str:
    footage = subject.footage
    if not len(footage.time):
        return "it saw nobody: people must walk through its view for a minute"
    if footage.walker.sum() < FEWEST_WHOLE:
        return "hardly anyone walks in its view: people must do so for a minute, not only stand"
    if len(whole_walkers(subject)) < FEWEST_WHOLE:
        return "the image's border cuts off all who walk: check its resolution, or aim it anew"
    return (
        "its boxes fit no upright people on one floor: check its resolution, and if it is a fisheye"
    )
