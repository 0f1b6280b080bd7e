"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TimeElapsedColumn


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Yields a function that takes a note to show, and how much is `completed` or to `advance`."""
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    console, hidden = Console(stderr=True), not sys.stderr.isatty()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden)
    with bar:
        task = bar.add_task(escape(title), total=total)
        yield lambda note, **amount: bar.update(task, description=escape(title + note), **amount)
