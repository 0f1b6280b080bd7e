"""What several commands share."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from floortrack.common.errors import InputError

COMPILING = "Compiling the engine, which can take a minute. It is kept for later runs."

SceneFile = Annotated[Path, Argument(help="A scene file, JSON or YAML.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file of another kind.")]
ConfirmS = Annotated[float | None, Option(help="Least age at which a track is confirmed.")]
CoastS = Annotated[float | None, Option(help="How long an unseen track is shown.")]
MemoryS = Annotated[float | None, Option(help="How long a lost ID can come back.")]
SmoothingS = Annotated[float | None, Option(help="Time constant of the published motion.")]
KeepPaths = Annotated[
    float | None, Option(metavar="DAYS", help="Store individuals' paths, for so long.")
]


def announce_compiling() -> None:
    """Say so, and how far it has come, if the engine turns out not to be in the cache."""
    from numba.core import event

    from floortrack.common.compile_progress import CompileProgress

    def tell(percent: int) -> None:
        print(f"Compiled {percent} %" if percent else COMPILING, file=sys.stderr)

    event.register("numba:compile", CompileProgress("floortrack.tracker.engine", tell))


def start_time(text: str) -> float:
    """The option --start, in Unix seconds."""
    from floortrack.common.timestamps import parse_time

    try:
        return parse_time(text)
    except ValueError:
        raise InputError(f"--start is {text!r}: write a time like 2026-04-07T08:15:30Z") from None
