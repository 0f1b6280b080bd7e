"""Times what users call, part by part. `benchmarks.tables` puts the results into the docs."""

import traceback
from collections.abc import Callable
from enum import StrEnum, auto
from importlib import import_module
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

from benchmarks.results import JsonOption, Results
from floortrack.evaluation.recording import DETECTIONS
from floortrack.tracker.pipeline import warm_up


class Part(StrEnum):
    """Each is a module of this package with a function `run(results)`."""

    TRACKING = auto()
    GROWTH = auto()
    STARTING = auto()
    PATHS = auto()
    READERS = auto()
    FORMATS = auto()
    CHAIN = auto()
    STORE = auto()
    HANDOVER = auto()
    EDITOR = auto()


def main(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Recordings, or folders of them, to time `track` on too."),
    ] = None,
    part: Annotated[list[Part] | None, typer.Option(help="Run only this one; repeatable.")] = None,
    json: JsonOption = None,
) -> None:
    """The parts time: track on crowds and recordings (tracking), ten times the load (growth),
    start-up (starting), the other commands (paths), each kind of file (readers) and of message
    (formats), calibrate auto (chain), history queries (store), hand-over between scenes (handover)
    and the editor's saves (editor).

    The service has its own: python -m benchmarks.serve, .restarts and .endurance.
    """
    recordings = [found for folder in folders or [] for found in _recordings(folder)]
    results, failed = Results(json), []
    warm_up()
    for name in part or Part:
        began = monotonic()
        try:
            run: Callable[..., None] = import_module(f"benchmarks.{name}").run
            run(results, recordings) if name is Part.TRACKING else run(results)
        except Exception:  # the other parts' figures are still worth having
            traceback.print_exc()
            failed.append(name)
        print(f"\nThe part {name} took {monotonic() - began:.0f} s.", flush=True)
    if failed:
        raise SystemExit(f"These parts failed: {', '.join(failed)}")


def _recordings(folder: Path) -> list[Path]:
    if found := sorted(path.parent for path in folder.rglob(DETECTIONS)):
        return found
    raise typer.BadParameter(f"there is no {DETECTIONS} in {folder} or below it")


if __name__ == "__main__":
    typer.run(main)
