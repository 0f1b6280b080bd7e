"""Keeps the garbage collector off what is already loaded."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def sparing_loaded() -> Iterator[None]:
    """Or each full collection would walk through all of Numba's objects, which takes 0.1 s."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
