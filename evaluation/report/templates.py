"""The report's templates, in which every value is text and never markup."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from floortrack.evaluation import scores
from floortrack.tracker.faults import printable

POWERS = str.maketrans("234", "²³⁴", "^")
COLOURS = 8  # page.css has the classes c0 to c7

_ENVIRONMENT = Environment(
    loader=PackageLoader("floortrack.evaluation.report", ""),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_ENVIRONMENT.filters["typeset"] = lambda unit: unit.translate(POWERS)


def fill(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(scores=scores, **values)


def short(key: int | str) -> str:
    """An ID as it is shown. A UUID's first group is enough to find it."""
    text = str(key)
    return printable(text[:8] if len(text) == 36 and text.count("-") == 4 else text)
