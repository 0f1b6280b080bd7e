"""Input that had to be skipped changes the scores, so the user hears of it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from floortrack.tracker.faults import Fault, Faults


@contextmanager
def reported_losses(source: str) -> Iterator[Faults]:
    """Logs, at the end, one warning for each kind of fault that lost something."""
    examples: dict[Fault, str] = {}

    def keep_first(fault: Fault, camera: str, detail: str) -> None:
        examples.setdefault(fault, detail)

    faults = Faults(keep_first)
    yield faults
    for fault, count in faults.counts.items():
        if fault.cost:
            logging.getLogger(__name__).warning(
                "%s: %d skipped (%s), the first: %s", source, count, fault, examples[fault]
            )
