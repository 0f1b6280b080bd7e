"""Rigs of any size and rates, with noisy boxes of people whose paths never repeat together."""

from itertools import count, takewhile

import numpy as np
from msgspec.structs import replace

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.pipeline import Pipeline
from tests.stream.hall import START, camera, view

PEOPLE = 3


def walkers(t):
    radii = np.array([1.3, 2.4, 3.7])
    angles = t / radii * [1, -1, 1] + [0, 2, 4]
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def room(cameras):
    angles = 0.8 + np.arange(cameras) * 2 * np.pi / max(cameras, 3)
    places = zip(12 * np.cos(angles), 12 * np.sin(angles), strict=True)
    return Scene("room", "Room", tuple(camera(str(n), x, y) for n, (x, y) in enumerate(places)))


def film(rates, seconds=20, stamp=lambda n, t: t, arrival=lambda n, t: t, people=walkers):
    """Frames as they arrive. The callables take a camera's number and the true time of capture.

    A frame whose arrival is None is never sent.
    """
    rng, sent = np.random.default_rng(0), []
    for n, (source, fps) in enumerate(zip(room(len(rates)).cameras, rates, strict=True)):
        times = (round(k / fps + 0.004 * n, 3) for k in count())
        for t in takewhile(lambda t: t < seconds, times):
            frame = view(source, t, people)
            boxes = (frame.boxes + rng.normal(0, 1.5, frame.boxes.shape)).round(1)
            if (at := arrival(n, t)) is not None:
                sent.append((at, replace(frame, time=round(START + stamp(n, t), 3), boxes=boxes)))
    return [frame for _, frame in sorted(sent, key=lambda pair: pair[0])]


def follow(rates, frames):
    pipeline = Pipeline(room(len(rates)))
    return pipeline, [step.tracks for step in pipeline.run(frames)]


def identities(steps):
    return {uid for tracks in steps for uid in tracks.ids}


def offsets(pipeline):
    return [timing.offset for timing in pipeline.cameras().values()]


def error(tracks, ahead=0.0):
    """Metres from the worst tracked person to the nearest track, by the time that is published."""
    truth = walkers(tracks.time - START - ahead)
    return np.linalg.norm(truth[:, None] - tracks.positions[:, :2], axis=2).min(axis=1).max()
