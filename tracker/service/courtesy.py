"""Long work on a thread beside tracking, which must not wait for it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, sleep, thread_time

STINT_S = 0.001


@contextmanager
def giving_way(share: float) -> Iterator[None]:
    """Make this thread take at most a `share` of a core, in stints of about a millisecond.

    The interpreter does not share itself fairly: NumPy lets go of its lock and takes it back before
    a waiting thread has woken, which can starve that one for seconds. So a hook on the calls of
    Python functions puts this one to sleep.
    """
    until, spent = monotonic() + STINT_S, thread_time()

    def rest() -> None:
        nonlocal until, spent
        sleep((thread_time() - spent) * (1 / share - 1))
        until, spent = monotonic() + STINT_S, thread_time()

    before = sys.gettrace()
    sys.settrace(lambda *_: rest() if monotonic() > until else None)
    try:
        yield
    finally:
        sys.settrace(before)
        rest()
