"""`floortrack replay` and `floortrack record`: between files and a broker."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from floortrack.common.errors import InputError

if TYPE_CHECKING:
    from floortrack.tracker.service.mqtt.replay import Message

app = typer.Typer()

TRIED_MESSAGES = 10_000  # of a file, for one that a camera could have sent

BrokerUrl = Annotated[
    str | None,
    Option(metavar="URL", help="mqtt://HOST:PORT. Credentials and TLS as for serve, by variable."),
]
Prefix = Annotated[str | None, Option(help="Of all topics.  [default: scenescape]")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an existing file.")]


@app.command()
def replay(
    source: Annotated[
        str, Argument(help="Messages, as FILE or CAMERA=FILE, or a dataset as for evaluate.")
    ],
    broker: BrokerUrl = None,
    speed: Annotated[float, Option(min=0, help="Times real time; 0 does not wait.")] = 1.0,
    loop: Annotated[bool, Option("--loop", help="Start again at the end.")] = False,
    prefix: Prefix = None,
    more: Annotated[list[str] | None, Argument(help="Further files, merged by time.")] = None,
) -> None:
    """Publish recorded detections as if their cameras were live."""
    from itertools import chain

    from floortrack.tracker.service.logs import start_logging
    from floortrack.tracker.service.mqtt.connection import Connection
    from floortrack.tracker.service.mqtt.replay import paced, send
    from floortrack.tracker.service.settings import load_settings

    start_logging("warning")
    settings = load_settings(broker=broker, prefix=prefix)
    sources = [source, *(more or ())]
    messages = _messages(sources)
    if not (first := next(messages, None)):
        raise InputError(f"there is no camera message in {', '.join(sources)}")
    messages, count, endpoint = chain([first], messages), 0, settings.endpoint()
    with Connection(endpoint, qos=settings.qos) as connection:
        while True:
            for message in paced(messages, speed):
                send(connection, settings.prefix, message)
                count += 1
            if not loop:
                break
            messages = _messages(sources)
    typer.echo(f"published {count} messages to {endpoint}")


def _messages(sources: list[str]) -> "Iterator[Message]":
    from floortrack.tracker.service.mqtt.replay import merged

    return merged(list(map(_read, sources))) if len(sources) > 1 else _read(sources[0])


def _read(source: str) -> "Iterator[Message]":
    from floortrack.tracker.service.mqtt.replay import from_file, from_frames

    camera, _, name = source.partition("=")
    named = bool(name) and not Path(source).exists()
    path = Path(name).expanduser() if named else Path(source)
    for file in (path / "detections.jsonl", path):
        if file.is_file() and file.suffix.lower() not in (".yaml", ".yml"):
            _require_detections(file)
            return from_file(
                file,
                lambda problem: typer.echo(f"skipped {problem}", err=True),
                camera if named else None,
            )
    from floortrack.evaluation.readers import open_dataset

    return from_frames(open_dataset(source).frames())


def _require_detections(file: Path) -> None:
    """A few bad messages are replayed as they are. A file of something else is refused."""
    from itertools import islice

    from floortrack.tracker.faults import Refused
    from floortrack.tracker.io.files.messages import ordered_lines
    from floortrack.tracker.io.wire.payloads import parse

    cause = ""
    for number, payload in islice(ordered_lines(file, lambda _: None), TRIED_MESSAGES):
        try:
            parse(payload, lambda fault, detail: None)
            return
        except Refused as refused:
            cause = cause or f" (line {number}: {refused.detail})"
    if cause:
        raise InputError(
            f"there is no camera message in {file}{cause}. replay publishes cameras' detections, "
            "not tracks, truth, events or tables"
        )


@app.command()
def record(
    output: Annotated[Path, Option("--output", "-o", help="A new detections file.")],
    broker: BrokerUrl = None,
    seconds: Annotated[float | None, Option(min=0, help="[default: until Ctrl-C]")] = None,
    scene: Annotated[Path | None, Option(help="Also hear its cameras' own topics.")] = None,
    topic: Annotated[
        list[str] | None, Option(metavar="CAMERA=TOPIC", help="A camera's own topic. Repeatable.")
    ] = None,
    deepstream_topic: Annotated[str | None, Option(help="As for serve.")] = None,
    config: Annotated[Path | None, Option("--config", "-c", help="Settings, as for serve.")] = None,
    embeddings: Annotated[
        bool, Option("--embeddings", help="Keep appearance embeddings, which are personal data.")
    ] = False,
    overwrite: Overwrite = False,
    prefix: Prefix = None,
) -> None:
    """Capture live camera messages, for track and replay."""
    import signal
    from time import monotonic

    from floortrack.common.outputs import check_output
    from floortrack.tracker.service.logs import start_logging
    from floortrack.tracker.service.mqtt.connection import Connection
    from floortrack.tracker.service.mqtt.record import Recorder
    from floortrack.tracker.service.settings import load_settings
    from floortrack.tracker.service.sources import camera_topics

    start_logging("warning")
    settings = load_settings(
        broker=broker,
        prefix=prefix,
        scene_file=scene,
        deepstream_topic=deepstream_topic,
        config=config,
    )
    if output.is_file() and not overwrite:
        raise InputError(f"{output} exists: choose another name, or pass --overwrite")
    check_output(output, None, filter(None, [settings.scene_file, settings.config]), overwrite)
    topics = camera_topics(settings, topic or [])
    recorder, named = Recorder(embeddings, topics), ", ".join(topics.filters())
    with (
        Connection(settings.endpoint(), topics.filters(), recorder.receive, settings.qos),
        output.open("wb") as file,
    ):
        signals: list[int] = []
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: signals.append(number))
        end = monotonic() + (float("inf") if seconds is None else seconds)
        typer.echo(f"recording {named}", err=True)
        recorder.write_until(file, lambda: bool(signals) or monotonic() > end)
    typer.echo(", ".join(f"{count} {what}" for what, count in recorder.counts.items()), err=True)
    if not recorder.counts["written"]:
        raise InputError(f"no camera message came on {named}")
