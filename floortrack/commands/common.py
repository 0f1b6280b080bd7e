"""What several commands share."""

import sys
from collections.abc import Callable

from calibration.errors import InputError

COMPILING = "Compiling the engine, which can take a minute. It is kept for later runs."


def announce_compiling(say: Callable[[str], None] | None = None) -> None:
    """Say so, once, if a kernel of the engine turns out not to be in the cache."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, compiling: event.Event) -> None:
            module = compiling.data["dispatcher"].py_func.__module__ or ""
            if not self.said and module.startswith("tracker.engine."):
                self.said = True
                say(COMPILING) if say else print(COMPILING, file=sys.stderr)

        def on_end(self, compiling: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())


def start_time(text: str) -> float:
    """The option --start, in Unix seconds."""
    from tracker.wire.timestamps import parse_time

    try:
        return parse_time(text)
    except ValueError:
        raise InputError(f"--start is {text!r}: write a time like 2026-04-07T08:15:30Z") from None
