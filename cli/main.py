"""The `floortrack` command."""

import gc
import os
import signal
import sys
from typing import Annotated

import typer

from floortrack.cli import (
    calibrate_site,
    demo,
    detect,
    evaluate,
    history,
    replay,
    serve,
    simulate,
    track,
)
from floortrack.common.errors import InputError

app = typer.Typer(
    help="Multi-camera 3D tracking: 2D boxes in, one track per object out, in metres.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, track, serve, history, calibrate_site, detect, replay, evaluate, simulate):
    app.add_typer(module.app)  # in the order of --help


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("floortrack", version("floortrack"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    # Our matrices are small: further threads would only spin between them, taking a core each.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # at Python's 700, a tenth of the start-up goes on collecting
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # to remove drafts
    try:
        app(prog_name="floortrack")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or the interpreter would spend 0.2 s on taking Numba apart
