"""The `floortrack` command."""

import pkgutil
import sys
from importlib import import_module

import typer

from calibration.errors import InputError
from floortrack import commands

app = typer.Typer(
    help="Multi-camera 3D tracking: 2D boxes in, one track per object out, in metres.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(commands.__path__):
    if group := getattr(import_module(f"floortrack.commands.{module.name}"), "app", None):
        app.add_typer(group)


def main() -> None:
    try:
        app(prog_name="floortrack")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
