"""What several commands share."""

import sys
from collections.abc import Callable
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


def announce_compiling(say: Callable[[str], None] | None = None) -> None:
    """Say so, once, if a kernel of the engine turns out not to be in the cache."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, compiling: event.Event) -> None:
            module = compiling.data["dispatcher"].py_func.__module__ or ""
            if not self.said and module.startswith("floortrack.tracker.engine."):
                self.said = True
                say(COMPILING) if say else print(COMPILING, file=sys.stderr)

        def on_end(self, compiling: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())


def start_time(text: str) -> float:
    """The option --start, in Unix seconds."""
    from floortrack.common.timestamps import parse_time

    try:
        return parse_time(text)
    except ValueError:
        raise InputError(f"--start is {text!r}: write a time like 2026-04-07T08:15:30Z") from None
