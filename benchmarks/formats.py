"""Prints what decoding a box costs in each format, against SceneScape's."""

from functools import partial
from itertools import product

import numpy as np

from benchmarks.measure import cpu_time
from benchmarks.rewriting import WRITERS
from floortrack.evaluation.simulator.load import load_recording
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire.decoder import Decoder

COUNTS = (1, 5, 30, 300)  # of boxes in a frame
REPEATS = 9


def decode(decoder: Decoder, payloads: list[bytes], camera: str) -> None:
    for payload in payloads:
        decoder.frames(payload, camera)


def main() -> None:
    scene = load_recording(people=1, seconds=1).scene
    camera, rng = scene.cameras[0], np.random.default_rng(0)
    print("CPU time to decode the same frames, with scores, against SceneScape's format")
    print(f"  {'boxes in a frame':20}", *(f"{name:>16}" for name in WRITERS))
    for ids, count in product((True, False), COUNTS):
        frames = []
        for step in range(6000 // (count + 10)):
            corners = rng.uniform(0, 600, (count, 2))
            boxes, scores = np.hstack([corners, corners + 50]).round(1), rng.random(count).round(2)
            numbers = np.arange(count) if ids else None
            frames.append(Frame(camera.uid, step / 10, boxes, scores, track_ids=numbers))
        calls = [
            partial(
                decode,
                Decoder(scene),
                [payload for frame in frames for payload in write(frame, camera.resolution)],
                camera.uid,
            )
            for write in WRITERS.values()
        ]
        times = np.min([[cpu_time(call) for call in calls] for _ in range(REPEATS)], axis=0)
        each = f"{1e6 * times[0] / count / len(frames):.2f} µs a box"
        print(
            f"  {count:<4}{'with' if ids else 'without':>8} IDs    ",
            f"{each:>16}",
            *(f"{t / times[0]:16.2f}" for t in times[1:]),
        )


if __name__ == "__main__":
    main()
