"""What moved between two files of scores."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from floortrack.common.documents import read_document
from floortrack.common.errors import InputError
from floortrack.evaluation.scores import CAMERA_METRICS, METRICS, Metric, Scores, trusted

SETUP = ("tracker", "dataset", "boxes", "cameras", "frames", "fps", "changes")
PARTS = {"categories": ("category", METRICS), "cameras": ("camera", CAMERA_METRICS)}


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


@dataclass(frozen=True)
class Comparison:
    changes: list[Change] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # on how two runs were set up differently
    unpaired: list[str] = field(default_factory=list)  # what only one file has scores of
    failed: list[str] = field(default_factory=list)  # the second file's gates


def compare(first: Path, second: Path) -> Comparison:
    (before, failed_before), (after, failed_after) = read_runs(first), read_runs(second)
    result = Comparison()
    try:
        partners = _partners(before, after)
        if not partners and not (failed_before or failed_after):
            raise InputError(f"{first} and {second} have no run in common: compare like with like")
        result.unpaired.extend(f"{n} is only in {first}" for n in before if n not in partners)
        paired = set(partners.values())
        result.unpaired.extend(f"{n} is only in {second}" for n in after if n not in paired)
        for old, new in partners.items():
            result.changes.extend(_changes(new, before[old], after[new]))
            result.remarks.extend(_differences(new, before[old], after[new]))
            result.unpaired.extend(_lone_parts(new, before[old], after[new], first))
            result.unpaired.extend(_lone_parts(new, after[new], before[old], second))
        result.failed.extend(f"{name}: {reason}" for name, reason in failed_after.items())
    except (AttributeError, TypeError, KeyError):
        raise InputError(f"{first} or {second} is not as evaluate --json wrote it") from None
    return result


def read_runs(path: Path) -> tuple[dict[str, Scores], dict[str, str]]:
    """By gate, the scores and the reasons of those that failed. A single run has no name."""
    document = read_document(path)
    if isinstance(document, dict) and isinstance(document.get("gates"), dict):
        return document["gates"], document.get("failed", {})
    if isinstance(document, dict) and "HOTA" in document:
        return {"": document}, {}
    raise InputError(f"{path} holds no scores: write them with floortrack evaluate --json")


def _partners(before: dict[str, Scores], after: dict[str, Scores]) -> dict[str, str]:
    """By name, and then the most alike of each dataset: options are part of a gate's own name."""
    partners = {name: name for name in before if name in after}
    left = [
        {name: scores["run"] for name, scores in runs.items() if name and name not in partners}
        for runs in (before, after)
    ]

    def likeness(names: tuple[str, ...]) -> int:
        old, new = left[0][names[0]], left[1][names[1]]
        same = sum(old[key] == new[key] for key in SETUP)
        return same + len({*old["changes"]} & {*new["changes"]})

    for old, new in sorted(product(*left), key=likeness, reverse=True):
        free = old not in partners and new not in partners.values()
        if free and left[0][old]["dataset"] == left[1][new]["dataset"]:
            partners[old] = new
    return {name: partners[name] for name in before if name in partners}


def _changes(name: str, before: Scores, after: Scores) -> Iterator[Change]:
    scopes = [("", METRICS, before, after)]
    for group, (_, metrics) in PARTS.items():
        old, new = before.get(group, {}), after.get(group, {})
        if group == "cameras" or len(old | new) > 1:
            scopes += [(key, metrics, old[key], new[key]) for key in old if key in new]
    for scope, metrics, old, new in scopes:
        for key in metrics:
            if key in old and key in new and (a := trusted(old, key)) != (b := trusted(new, key)):
                a, b = metrics[key].rounded(a), metrics[key].rounded(b)
                yield Change(f"{name} {scope}".strip(), key, metrics[key], a, b)


def _lone_parts(name: str, ours: Scores, theirs: Scores, path: Path) -> Iterator[str]:
    for group, (kind, _) in PARTS.items():
        if lone := [key for key in ours.get(group, {}) if key not in theirs.get(group, {})]:
            yield f"{name} {kind} {', '.join(lone)} is only in {path}".strip()


def _differences(name: str, before: Scores, after: Scores) -> list[str]:
    old, new = before.get("run"), after.get("run")
    return [
        f"{name or 'the runs'}: {key} was {old[key]!r} and is {new[key]!r}"
        for key in SETUP
        if old and new and old[key] != new[key]
    ]
