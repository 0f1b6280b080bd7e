"""`floortrack detect` and `floortrack overlay`: from video, and back on to it."""

import math
import time
from contextlib import closing, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from floortrack.cli.common import SceneFile, start_time
from floortrack.cli.replay import BrokerUrl, Overwrite, Prefix
from floortrack.common.drafts import line_writers
from floortrack.common.errors import InputError
from floortrack.tracker.video import BATCH, MODEL, THRESHOLD

app = typer.Typer()

Fps = Annotated[float | None, Option(min=0.01, help="Use at most this many pictures a second.")]
Seconds = Annotated[float | None, Option(min=0.01, help="Stop after this much video.")]
SourceFps = Annotated[float | None, Option(min=0.01, help="Of images, or of video without times.")]
Size = Annotated[
    int | None,
    Option(
        min=128,
        max=4096,
        metavar="PIXELS",
        help="The shorter side at which the model sees pictures.  [default: its own, or less]",
    ),
]


@app.command()
def detect(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="CAMERA=SOURCE...",
            help="A video, a folder of images, an rtsp:// or other address, or a device number.",
        ),
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="A file, or - for stdout.")
    ] = None,
    broker: BrokerUrl = None,
    scene: Annotated[Path | None, Option(help="Scale boxes to its cameras' resolutions.")] = None,
    model: Annotated[str, Option(help="A Hugging Face detection model: name or folder.")] = MODEL,
    size: Size = None,
    label: Annotated[
        list[str] | None, Option(help="Keep only these, such as person,car.  [default: all]")
    ] = None,
    threshold: Annotated[
        float, Option(min=0, max=1, help="The least confidence kept.")
    ] = THRESHOLD,
    embeddings: Annotated[
        str | None, Option(metavar="MODEL", help="Describe appearance with this image backbone.")
    ] = None,
    fps: Fps = None,
    seconds: Seconds = None,
    start: Annotated[
        str | None,
        Option(metavar="TIME", help="When the files begin.  [default: 1970; now for a broker]"),
    ] = None,
    source_fps: SourceFps = None,
    batch: Annotated[
        int, Option(min=1, max=256, help="Pictures of files detected at once.")
    ] = BATCH,
    prefix: Prefix = None,
    overwrite: Overwrite = False,
) -> None:
    """Run an object detector on videos, images or live streams, and emit camera messages."""
    from floortrack.calibration.scene.files import load_scenes
    from floortrack.calibration.scene.model import Scene
    from floortrack.common.outputs import check_output
    from floortrack.tracker.service.mqtt.replay import from_frames
    from floortrack.tracker.service.settings import load_settings
    from floortrack.tracker.video.detection import FrameMaker
    from floortrack.tracker.video.feed import PictureFeed
    from floortrack.tracker.video.outputs import published
    from floortrack.tracker.video.sources import parse_sources

    if not output and not broker:
        raise InputError("say where the detections go: -o FILE, or --broker mqtt://HOST")
    settings = load_settings(broker=broker, prefix=prefix) if broker else None
    site = None
    if scene:
        site = Scene("", "", tuple(c for one in load_scenes(scene) for c in one.cameras))
    feed = PictureFeed(parse_sources(arguments), site, source_fps)
    if start and feed.streams:
        raise InputError("--start is for files: live pictures are stamped as they arrive")
    first = start_time(start) if start else time.time() if broker else 0.0
    if output:
        check_output(output, None, [*feed.files, *([scene] if scene else [])], overwrite)
    labels = [name for names in label or [] for name in names.split(",")]
    maker = FrameMaker(model, threshold, labels, embeddings, size)

    count = 0
    stop_quietly = suppress(KeyboardInterrupt) if feed.streams else nullcontext()
    with line_writers([output] if output else [], live=bool(feed.streams)) as writers:
        with stop_quietly, closing(feed.batches(first, fps, seconds, batch)) as batches:
            messages = from_frames(maker.frames(batches, site))
            messages = published(messages, settings, bool(feed.streams)) if settings else messages
            for message in messages:
                for write in writers:
                    write(message.payload)
                count += 1
        if not count:
            raise InputError("no picture arrived from any camera")
    typer.echo(f"Detected in {count} pictures.", err=True)


@app.command()
def overlay(
    scene: SceneFile,
    tracks: Annotated[Path, Argument(help="JSON Lines of scene messages, as track writes.")],
    source: Annotated[
        str, Argument(metavar="CAMERA=SOURCE", help="A video, or a folder of images.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The video to write: .mp4 or .avi.")],
    start: Annotated[
        str | None,
        Option(metavar="TIME", help="When the video begins.  [default: with the tracks]"),
    ] = None,
    scene_id: Annotated[str | None, Option(help="Which scene, if the file has several.")] = None,
    fps: Fps = None,
    seconds: Seconds = None,
    source_fps: SourceFps = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw the tracks' 3D boxes and IDs on one camera's video."""
    from floortrack.calibration.scene.files import load_scene
    from floortrack.common.outputs import check_output
    from floortrack.evaluation.snapshots import read_snapshots
    from floortrack.tracker.video.feed import PictureFeed
    from floortrack.tracker.video.overlay import Timeline, write_overlay
    from floortrack.tracker.video.sources import camera_of, parse_sources

    site = load_scene(scene, scene_id)
    feed = PictureFeed(parse_sources([source]), site, source_fps)
    if feed.streams:
        raise InputError("overlay draws on recordings; for live tracks, open the page of serve")
    check_output(output, None, [scene, tracks, *feed.files], overwrite)
    [(uid, footage)] = feed.footage.items()
    camera, timeline = camera_of(site, uid), Timeline(read_snapshots(tracks))
    if math.isinf(timeline.start):
        raise InputError(f"{tracks} holds no messages")
    first = start_time(start) if start else timeline.start + camera.clock_offset
    with closing(feed.batches(first, fps, seconds, size=1)) as batches:
        pictures, rate = chain.from_iterable(batches), min(fps or math.inf, footage.fps)
        shown = write_overlay(pictures, timeline, camera, site.ground, output, rate)
    typer.echo(f"Wrote {output}, with tracks in {shown} pictures.", err=True)
