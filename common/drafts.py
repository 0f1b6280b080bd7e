"""Writing a file whole or not at all."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from floortrack.common.errors import InputError

STDOUT = Path("-")


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor: something to write into, and never to replace."""
    descriptor = str(path.absolute()).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return descriptor or (path.exists() and not path.is_file())


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A file to write instead of `path`, which takes its place unless the block fails."""
    if is_stream(path):
        yield path
        return
    target = path.resolve()  # a link stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".draft-{uuid4().hex[:12]}{path.suffix}")  # writers go by the suffix
    if not os.access(target.parent, os.W_OK) or (
        target.exists() and not os.access(target, os.W_OK)
    ):
        raise InputError(f"cannot write {path}: it or its folder is read-only")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        shutil.move(draft, target)  # which copies on to a file that is a mount point
    finally:
        draft.unlink(missing_ok=True)


def write_whole(content: bytes, path: Path) -> None:
    with drafted(path) as draft, _open(draft) as file:
        file.write(content)


@contextmanager
def line_writers(paths: list[Path], live: bool) -> Iterator[list[Callable[[bytes], None]]]:
    """For each path, or `-` for standard output, a function that writes a line.

    The files replace older ones together, at the end. A `live` run has no end to wait for: each
    line can be read at once, and an older file goes when the first is written.
    """
    with ExitStack() as drafts, ExitStack() as files:
        places = [p if live or p == STDOUT else drafts.enter_context(drafted(p)) for p in paths]

        @cache
        def opened(place: Path) -> BinaryIO:
            file = files.enter_context(
                nullcontext(sys.stdout.buffer) if place == STDOUT else _open(place)
            )
            files.callback(file.flush)
            return file

        def writer(place: Path) -> Callable[[bytes], None]:
            def write(line: bytes) -> None:
                opened(place).writelines((line, b"\n"))
                if live:
                    opened(place).flush()

            return write

        yield list(map(writer, places))
        for place in places:
            opened(place)


def _open(path: Path) -> BinaryIO:
    if is_stream(path):
        return path.open("ab")  # the shell may have been told to append
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("wb", 2**18)
