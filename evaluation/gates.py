"""Suites of evaluations with thresholds, for continuous integration."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from typing import Self
from xml.etree import ElementTree
from zlib import crc32

from pydantic import BaseModel, ConfigDict, Field, model_validator

from floortrack.common.documents import YAML_SUFFIXES, about, read_document, refuse_repeats
from floortrack.common.errors import InputError
from floortrack.evaluation.run import Case, evaluate
from floortrack.evaluation.scores import METRICS, Scores, trusted
from floortrack.evaluation.simulator.scenario import shipped
from floortrack.tracker.faults import printable


class Gate(Case):
    """Thresholds are keyed by a metric, such as `HOTA`, or by `person.HOTA` for one category."""

    name: str = ""
    at_least: dict[str, float] = Field(default_factory=dict)
    at_most: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _known_metrics(self) -> Self:
        if not self.at_least and not self.at_most:
            raise ValueError("it could never fail: add at_least or at_most")
        for key in (*self.at_least, *self.at_most):
            if key.rpartition(".")[2] not in METRICS:
                raise ValueError(f"{key!r} is none of the metrics {', '.join(METRICS)}")
        return self

    @property
    def title(self) -> str:
        tracker = [] if self.label() == Case(dataset="").label() else [self.label()]
        return self.name or ", ".join([self.dataset, *tracker, *self.changes()])


class Suite(BaseModel):
    model_config = ConfigDict(extra="forbid")

    external: bool = False  # its datasets lie in a folder that is given when it is run
    gates: list[Gate] = Field(min_length=1)


@dataclass(frozen=True)
class Check:
    metric: str
    value: float | None  # None, which never passes, if it could not be measured
    relation: str  # ">=" or "<="
    limit: float

    @property
    def passed(self) -> bool:
        if self.value is None:
            return False
        return self.value >= self.limit if self.relation == ">=" else self.value <= self.limit

    def __str__(self) -> str:
        value = "not measured" if self.value is None else self.value
        return f"{self.metric} is {value}, wanted {self.relation} {self.limit:g}"


@dataclass(frozen=True)
class Outcome:
    name: str
    checks: list[Check] = field(default_factory=list)
    scores: Scores | None = None
    seconds: float = 0
    error: str = ""
    skipped: str = ""  # the reason
    report: str = ""  # HTML, if it failed and one was asked for

    @property
    def misses(self) -> str:
        return "; ".join(str(check) for check in self.checks if not check.passed)

    @property
    def failed(self) -> bool:
        return bool(self.error or self.misses)


def is_suite(path: Path) -> bool:
    """Scenarios are YAML files too."""
    if not path.is_file() or path.suffix.lower() not in YAML_SUFFIXES:
        return False
    document = read_document(path)
    return isinstance(document, dict) and "gates" in document


def run_suite(
    path: Path, data: Path | None = None, jobs: int | None = None, reports: bool = False
) -> list[Outcome]:
    """Each gate in a process of its own, `jobs` at a time. `data` is an external suite's folder.

    With `reports`, each gate that fails comes with its part of the page.
    """
    document = read_document(path)
    with about(str(path)):
        suite = Suite.model_validate(document)
        refuse_repeats("gate", [gate.title for gate in suite.gates])
    if data and not data.is_dir():
        raise InputError(f"--data {data} is not a folder")
    if data and not suite.external:
        logging.getLogger(__name__).warning("--data is not used: %s has no external: true", path)
    folder = data if suite.external else path.parent
    if folder is None:
        reason = "give the datasets' folder with --data"
        return [Outcome(gate.title, skipped=reason) for gate in suite.gates]
    gates = [_located(gate, folder, suite.external) for gate in suite.gates]
    workers = min(len(gates), jobs or os.cpu_count() or 1)
    run = partial(_run_gate, report=reports)
    if workers == 1:
        return list(map(run, gates))
    from floortrack.tracker.pipeline import warm_up

    warm_up()  # or each worker would compile the engine for itself
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        return list(pool.map(run, gates))


def _located(gate: Gate, folder: Path, external: bool) -> Gate:
    """Paths count from the folder. A name that is not there may be a shipped scenario's."""
    dataset = folder / gate.dataset
    if not external and not dataset.exists():
        dataset = shipped().get(gate.dataset, dataset)
    files = ("tracks", "boxes", "truth")
    paths = {key: folder / path for key in files if (path := getattr(gate, key))}
    return gate.model_copy(update={"name": gate.title, "dataset": str(dataset), **paths})


def _run_gate(gate: Gate, report: bool) -> Outcome:
    start = perf_counter()
    try:
        evaluation = evaluate(gate)
    except (InputError, OSError) as error:
        return Outcome(gate.name, error=str(error))
    checks = [
        Check(key, _value(evaluation.scores, key), relation, limit)
        for relation, limits in ((">=", gate.at_least), ("<=", gate.at_most))
        for key, limit in limits.items()
    ]
    outcome = Outcome(gate.name, checks, evaluation.scores, perf_counter() - start)
    if report and outcome.failed:
        from floortrack.evaluation.report.run import run_html

        return replace(
            outcome, report=run_html(evaluation, f"{crc32(ascii(gate.name).encode()):x}-")
        )
    return outcome


def _value(scores: Scores, key: str) -> float | None:
    category, _, metric = key.rpartition(".")
    return trusted(
        scores["categories"].get(category.casefold(), {}) if category else scores, metric
    )


def suite_scores(outcomes: list[Outcome]) -> Scores:
    """As written by --json."""
    return {
        "gates": {one.name: one.scores for one in outcomes if one.scores},
        "failed": {one.name: one.error or one.misses for one in outcomes if one.failed},
    }


def tally(outcomes: Sequence[Outcome]) -> str:
    failed, skipped = sum(o.failed for o in outcomes), sum(bool(o.skipped) for o in outcomes)
    return f"{len(outcomes) - failed - skipped} passed, {failed} failed, {skipped} skipped"


def junit_xml(name: str, outcomes: list[Outcome]) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(name))
    for outcome in outcomes:
        attributes = {"classname": printable(name), "name": printable(outcome.name)}
        case = ElementTree.SubElement(suite, "testcase", attributes, time=f"{outcome.seconds:.3f}")
        remarks = {"failure": outcome.misses, "error": outcome.error, "skipped": outcome.skipped}
        for tag, message in remarks.items():
            if message:
                ElementTree.SubElement(case, tag, message=printable(message))
        log = "\n".join(printable(str(check)) for check in outcome.checks)
        ElementTree.SubElement(case, "system-out").text = log
    suite.set("tests", str(len(outcomes)))
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
