"""`floortrack evaluate`, `convert`, `export` and `compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from floortrack.cli.common import Overwrite, announce_compiling
from floortrack.cli.detect import Size
from floortrack.common.drafts import write_whole
from floortrack.common.errors import InputError

if TYPE_CHECKING:
    from floortrack.common.outputs import Kind
    from floortrack.evaluation.scores import Scores

app = typer.Typer()

DATASET = "A dataset's or recording's folder, a scenario's name or file, or a scene with --truth."
Seed = Annotated[int | None, Option(help="Of a scenario.")]
Cameras = Annotated[str | None, Option(metavar="A,B", help="Only these; * is a wildcard.")]
Frames = Annotated[
    str | None, Option(metavar="START:STOP", help="Counted from 0, without STOP itself.")
]
Fps = Annotated[float | None, Option(help="Keep every n-th frame, to give this rate.")]
Stagger = Annotated[bool, Option("--stagger", help="With --fps: each camera keeps other frames.")]
Embeddings = Annotated[
    Literal["keep", "drop", "random"], Option(help="What to do with appearance vectors.")
]
Boxes = Annotated[
    Path | None, Option(metavar="FOLDER", help="MOTChallenge det.txt files to use, one per camera.")
]
Detector = Annotated[
    str | None, Option(metavar="MODEL", help="Detect in the dataset's videos; boxes are cached.")
]
Area = Annotated[
    str | None, Option(metavar="X0,X1,Y0,Y1", help="Score only the truth inside, in metres.")
]
Truth = Annotated[
    Path | None, Option(help="MOTChallenge gt.txt, to go with a scene file and --boxes.")
]
TruthCamera = Annotated[
    str | None, Option(help="With --truth: take the feet of its boxes, which are this camera's.")
]
SourceFps = Annotated[float | None, Option(help="With --truth: the rate of its frame numbers.")]


@app.command()
def evaluate(
    dataset: Annotated[str, Argument(help=f"{DATASET} Or a YAML suite of gates.")],
    json: Annotated[Path | None, Option(help="Write every metric here.")] = None,
    report: Annotated[Path | None, Option(help="Write a self-contained HTML page here.")] = None,
    tracks: Annotated[Path | None, Option(help="Score this output instead of tracking.")] = None,
    tracker: Annotated[
        Literal["floortrack", "baseline", "bytetrack"],
        Option(help="baseline: the textbook pipeline. bytetrack: per camera, then merged."),
    ] = "floortrack",
    smooth: Annotated[bool, Option("--smooth", help="Score the offline smoother.")] = False,
    shake: Annotated[
        int | None,
        Option(metavar="N", help="Mean and worst of N runs, each without 2 % of the boxes."),
    ] = None,
    via: Annotated[
        Literal["python", "mqtt"], Option(help="mqtt: through a broker and the real service.")
    ] = "python",
    broker: Annotated[
        str | None, Option(metavar="URL", help="Score whatever tracker listens on this broker.")
    ] = None,
    speed: Annotated[float | None, Option(help="Via MQTT: times real time.")] = None,
    seed: Seed = None,
    cameras: Cameras = None,
    frames: Frames = None,
    fps: Fps = None,
    stagger: Stagger = False,
    embeddings: Embeddings = "keep",
    boxes: Boxes = None,
    detector: Detector = None,
    size: Size = None,
    area: Area = None,
    truth: Truth = None,
    truth_camera: TruthCamera = None,
    source_fps: SourceFps = None,
    data: Annotated[Path | None, Option(help="Of an external suite: its datasets' folder.")] = None,
    junit: Annotated[
        Path | None, Option(help="Of a suite: the XML file.  [default: SUITE.junit.xml]")
    ] = None,
    jobs: Annotated[int | None, Option(min=1, help="Of a suite: gates run at once.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Track a dataset and score the tracks against its truth, or run a suite of gates."""
    options = dict(locals())
    from floortrack.cli import kinds
    from floortrack.evaluation import gates, run, terminal

    case = _validated(run.Case, options)
    announce_compiling()
    if gates.is_suite(Path(dataset)):
        if case != run.Case(dataset=dataset):
            raise InputError(
                "a suite takes only --data, --junit, --jobs, --json and --report: edit its gates"
            )
        _run_suite(Path(dataset), data, jobs, junit, json, report, overwrite)
        return
    if data or junit or jobs:
        raise InputError(f"--data, --junit and --jobs are for suites, and {dataset} has no gates")
    _check_outputs(
        [(json, kinds.SCORES), (report, kinds.REPORT)], overwrite, dataset, tracks, boxes, truth
    )
    evaluation = run.evaluate(case)
    _write_scores(evaluation.scores, json)
    if report:
        from floortrack.evaluation.report.page import run_page

        write_whole(run_page(evaluation).encode(), report)
    terminal.print_scores(evaluation.scores)


@app.command()
def convert(
    dataset: Annotated[str, Argument(help=DATASET)],
    output: Annotated[Path, Option("--output", "-o", help="The recording folder to write.")],
    seed: Seed = None,
    cameras: Cameras = None,
    frames: Frames = None,
    fps: Fps = None,
    stagger: Stagger = False,
    embeddings: Embeddings = "keep",
    boxes: Boxes = None,
    detector: Detector = None,
    size: Size = None,
    area: Area = None,
    truth: Truth = None,
    truth_camera: TruthCamera = None,
    source_fps: SourceFps = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a dataset, or a part of it, as a recording folder in the wire format."""
    options = dict(locals())
    from floortrack.evaluation.recording import FILES, holds_recording_of, write_recording
    from floortrack.evaluation.run import Part

    _, part = _validated(Part, options).open()
    again = holds_recording_of(part.scene, output)
    outputs = [(output / name, None) for name in FILES]
    _check_outputs(outputs, overwrite or again, dataset, boxes, truth)
    write_recording(part, output)
    print(f"Wrote {output}. Track and score it with: floortrack evaluate {output}")


@app.command()
def export(
    tracks: Annotated[Path, Argument(help="JSON Lines of scene messages.")],
    output: Annotated[Path, Option("--output", "-o", help="The text file to write.")],
    form: Annotated[Literal["mot", "aicity2024", "aicity2025"], Option("--format")],
    dataset: Annotated[str | None, Option(help="Number the frames as this dataset does.")] = None,
    fps: Annotated[float | None, Option(min=0.001, max=1000, help="Or at this rate.")] = None,
    start: Annotated[
        str | None, Option(help="With --fps: the first frame's time, if not the first message's.")
    ] = None,
    scene: Annotated[Path | None, Option(help="With --fps: cameras, for aicity2024.")] = None,
    scene_id: Annotated[int | None, Option(min=0, help="First column of aicity2025.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write tracks for MOTChallenge 3D or as an AI City Challenge submission."""
    from floortrack.calibration.scene.files import load_scene
    from floortrack.cli import kinds
    from floortrack.evaluation import submissions
    from floortrack.evaluation.readers import open_dataset

    _check_outputs([(output, kinds.SUBMISSION)], overwrite, dataset, tracks, scene)
    cameras = load_scene(scene) if scene else None
    if dataset and not (fps or start or scene):
        recording = open_dataset(dataset)
        table, cameras = submissions.at_frames_of(recording, tracks), recording.scene
    elif fps and not dataset:
        table = submissions.at_rate(fps, start, tracks)
    else:
        raise InputError("to number the frames, give either --dataset, or --fps and its options")
    if form == "aicity2024" and cameras:
        lines = submissions.aicity_2024_lines(table, cameras)
    elif form == "aicity2025" and scene_id is not None:
        lines = submissions.aicity_2025_lines(table, scene_id)
    elif form == "mot":
        lines = submissions.mot_lines(table)
    else:
        raise InputError(f"{form} needs {'--scene' if form == 'aicity2024' else '--scene-id'}")
    write_whole("".join(lines).encode("ascii"), output)
    print(f"Wrote {output}: {len(table.rows)} positions in {len(table.times)} frames.")


@app.command()
def compare(
    before: Annotated[Path, Argument(help="Scores from evaluate --json, of a run or a suite.")],
    after: Path,
) -> None:
    """Show which metrics moved between two evaluations."""
    from floortrack.evaluation import comparison, terminal

    terminal.print_comparison(comparison.compare(before, after))


def _run_suite(
    suite: Path,
    data: Path | None,
    jobs: int | None,
    junit: Path | None,
    json: Path | None,
    report: Path | None,
    overwrite: bool,
) -> None:
    from floortrack.cli import kinds
    from floortrack.evaluation import gates, terminal

    junit = junit or Path(f"{suite.stem}.junit.xml")
    outputs = [(junit, kinds.JUNIT), (json, kinds.SCORES), (report, kinds.REPORT)]
    _check_outputs(outputs, overwrite, suite)
    outcomes = gates.run_suite(suite, data, jobs, reports=bool(report))
    write_whole(gates.junit_xml(suite.stem, outcomes), junit)
    _write_scores(gates.suite_scores(outcomes), json)
    if report:
        from floortrack.evaluation.report.page import suite_page

        write_whole(suite_page(suite.stem, outcomes).encode(), report)
    terminal.print_outcomes(outcomes)
    if any(outcome.failed for outcome in outcomes):
        raise typer.Exit(1)


def _validated(model: Any, options: dict[str, Any]) -> Any:
    from floortrack.common.documents import about

    with about("options"):
        return model.model_validate({k: v for k, v in options.items() if k in model.model_fields})


def _check_outputs(
    outputs: "Sequence[tuple[Path | None, Kind | None]]",
    overwrite: bool,
    *inputs: Path | str | None,
) -> None:
    """Before the work, so that none is lost."""
    from floortrack.common.documents import refuse_repeats
    from floortrack.common.outputs import check_output
    from floortrack.evaluation.readers import input_files

    refuse_repeats("the output", [str(path.resolve()) for path, _ in outputs if path])
    for output, kind in outputs:
        if output:
            files = (file for path in inputs if path for file in input_files(path))
            check_output(output, kind, files, overwrite)
            output.parent.mkdir(parents=True, exist_ok=True)


def _write_scores(scores: "Scores", path: Path | None) -> None:
    from floortrack.common.documents import write_document

    if path:
        write_document(scores, path)
