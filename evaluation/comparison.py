"""What moved between two files of scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from floortrack.common.documents import read_document
from floortrack.common.errors import InputError
from floortrack.evaluation.scores import CAMERA_METRICS, METRICS, Metric, Scores, trusted

SETUP = ("tracker", "dataset", "boxes", "cameras", "frames", "fps", "changes")


@dataclass(frozen=True)
class Change:
    scope: str  # a gate, a category or a camera; empty for a run's pooled scores
    key: str
    metric: Metric
    before: float | None
    after: float | None

    @property
    def verdict(self) -> str:
        if not self.metric.better:
            return ""
        if self.before is None or self.after is None:
            return "lost" if self.after is None else "new"
        return "better" if (self.after - self.before) * self.metric.better > 0 else "worse"


def compare(first: Path, second: Path) -> tuple[list[Change], list[str]]:
    """The metrics that differ, and remarks on what makes the files less than comparable."""
    before, after = read_runs(first), read_runs(second)
    if not before.keys() & after.keys():
        raise InputError(f"{first} and {second} have no run in common: compare like with like")
    changes: list[Change] = []
    remarks = [f"only one file has scores of {name}" for name in sorted(before.keys() ^ after)]
    for name in filter(after.__contains__, before):
        try:
            changes += _changes(name, before[name], after[name])
            remarks += _differences(name, before[name].get("run"), after[name].get("run"))
        except (AttributeError, TypeError, KeyError):
            raise InputError(f"{first} or {second} is not as evaluate --json wrote it") from None
    return changes, remarks


def read_runs(path: Path) -> dict[str, Scores]:
    document = read_document(path)
    if isinstance(document, dict) and isinstance(document.get("gates"), dict):
        return document["gates"]
    if isinstance(document, dict) and "HOTA" in document:
        return {"": document}
    raise InputError(f"{path} holds no scores: write them with floortrack evaluate --json")


def _changes(name: str, before: Scores, after: Scores) -> Iterator[Change]:
    scopes = [("", METRICS, before, after)]
    for group, metrics in (("categories", METRICS), ("cameras", CAMERA_METRICS)):
        old, new = before.get(group, {}), after.get(group, {})
        if group == "cameras" or len(old | new) > 1:
            scopes += [(key, metrics, old[key], new[key]) for key in old if key in new]
    for scope, metrics, old, new in scopes:
        for key in metrics:
            if key in old and key in new and (a := trusted(old, key)) != (b := trusted(new, key)):
                a, b = metrics[key].rounded(a), metrics[key].rounded(b)
                yield Change(f"{name} {scope}".strip(), key, metrics[key], a, b)


def _differences(name: str, before: Scores | None, after: Scores | None) -> list[str]:
    if not before or not after:
        return []
    return [
        f"{name or 'the runs'}: {key} was {before[key]!r} and is {after[key]!r}"
        for key in SETUP
        if before[key] != after[key]
    ]
