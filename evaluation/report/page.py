"""The whole page: of one run, or of a suite of gates."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from floortrack.evaluation.gates import Outcome, tally
from floortrack.evaluation.report.run import run_html
from floortrack.evaluation.report.templates import fill
from floortrack.evaluation.run import Evaluation


def run_page(evaluation: Evaluation) -> str:
    return _page("page.html", title=evaluation.recording.name, body=Markup(run_html(evaluation)))


def suite_page(name: str, outcomes: Sequence[Outcome]) -> str:
    return _page("suite.html", title=name, outcomes=outcomes, tally=tally(outcomes))


def _page(template: str, **values: Any) -> str:
    """Its policy lets the browser run this one script, and fetch nothing."""
    script = files("floortrack.evaluation.report").joinpath("replay.js").read_text("utf-8")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return fill(template, script=Markup(script), digest=digest, **values)
