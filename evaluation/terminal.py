"""Scores, gates and comparisons as tables in a terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from floortrack.evaluation import scores as scoring
from floortrack.evaluation.comparison import Comparison
from floortrack.evaluation.gates import Outcome, tally
from floortrack.tracker.faults import printable

ALWAYS = (
    *("HOTA", "DetA", "AssA", "LocA", "MOTA", "IDF1", "switches", "fragmentations", "missed"),
    *("false", "error_m", "error_p95_m", "first_report_s", "rms_jerk", "acceleration_variance"),
)
WHERE_KNOWN = (
    *("rms_jerk_ratio", "acceleration_variance_ratio", "heading_jitter", "heading_jitter_ratio"),
    *("inside_95_ellipse", "HOTA_3D", "length_error_percent", "heading_error_deg"),
    *("error_3d_m", "wrong_level", "wrong_level_s"),
)
MOST_CAMERAS = 8
STYLES = {"pass": "green", "better": "green", "skipped": "yellow"}
STYLES |= dict.fromkeys(("FAIL", "ERROR", "worse", "lost"), "bold red")


def print_scores(scores: scoring.Scores) -> None:
    if run := scores.get("run"):
        _say(f"{run['dataset']}: {', '.join(scoring.facts(run))}", "bold")
    parts = [("all", scores), *scoring.distinct_categories(scores).items()]
    if "worst" in scores:
        parts = [("mean", scores), ("worst", scores["worst"]), *parts[1:]]
    keys = [*ALWAYS, *(key for key in WHERE_KNOWN if scores[key] is not None)]
    rows = [
        [
            scoring.METRICS[key].heading,
            *(scoring.METRICS[key].text(scoring.trusted(part, key)) for _, part in parts),
        ]
        for key in keys
    ]
    _print_table(["Metric", *(name for name, _ in parts)], rows)
    if scoring.trusted(scores, "rms_jerk") is None:
        _say("No jitter is given: too little of the truth is followed for four frames running.")
    if cameras := scores.get("cameras"):
        _print_cameras(cameras)
    if mqtt := scores.get("mqtt"):
        _print_table(["Over MQTT", ""], [[key, str(value)] for key, value in mqtt.items()])
    if hint := scores.get("hint"):
        _say(f"\n{hint}", "bold yellow")


def print_outcomes(outcomes: Sequence[Outcome]) -> None:
    rows, remarks = [], []
    for outcome in outcomes:
        if outcome.error or outcome.skipped:
            rows.append([outcome.name, "", "", "", "ERROR" if outcome.error else "skipped"])
            remarks.append(f"{outcome.name}: {outcome.error}" if outcome.error else outcome.skipped)
        elif outcome.scores and (hint := outcome.scores.get("hint")):
            remarks.append(f"{outcome.name}: {hint}")
        for index, check in enumerate(outcome.checks):
            value = "n/a" if check.value is None else str(check.value)
            cells = [check.metric, value, f"{check.relation} {check.limit:g}"]
            rows.append(["" if index else outcome.name, *cells, "pass" if check.passed else "FAIL"])
    _print_table(["Gate", "Metric", "Value", "Wanted", "Result"], rows, words=2)
    for remark in dict.fromkeys(remarks):
        _say(remark)
    _say(tally(outcomes), "bold")


def print_comparison(comparison: Comparison) -> None:
    """What could not be compared, or failed, comes last, where it is not scrolled away."""
    for remark in comparison.remarks:
        _say(f"Note: {remark}", "yellow")
    rows = []
    for change in comparison.changes:
        before, after, metric = change.before, change.after, change.metric
        moved = "" if before is None or after is None else f"{after - before:+.{metric.digits}f}"
        values = [metric.text(before), metric.text(after), moved]
        rows.append([change.scope or "all", change.key, *values, change.verdict])
    alarms = [f"NOT COMPARED: {what}" for what in comparison.unpaired]
    alarms += [f"FAILED: {what}" for what in comparison.failed]
    if rows:
        _print_table(["Scope", "Metric", "Before", "After", "Change", ""], rows, words=2)
    elif not alarms:
        _say("No metric moved.")
    for alarm in alarms:
        _say(alarm, "bold red")


def _print_cameras(cameras: scoring.Scores) -> None:
    worst = sorted(cameras, key=lambda uid: _badness(cameras[uid]))[-MOST_CAMERAS:]
    keys = ("boxes", "matched", "error_m", "bias_m")
    rows = [
        [uid, *(scoring.CAMERA_METRICS[key].text(cameras[uid][key]) for key in keys)]
        for uid in cameras
        if uid in worst
    ]
    title = "Projection" + f", worst {len(worst)} of {len(cameras)}" * (len(worst) < len(cameras))
    _print_table([title, *(scoring.CAMERA_METRICS[key].heading for key in keys)], rows)


def _badness(camera: scoring.Scores) -> tuple[bool, float]:
    """A camera so far off that most boxes match nobody is worse than any that has an error."""
    return camera["matched"] < camera["boxes"] / 2, camera["error_m"] or 0


def _print_table(headings: list[str], rows: list[list[str]], words: int = 1) -> None:
    """The first `words` columns are set left, the rest right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(
            Text(printable(heading)), justify="left" if index < words else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell), STYLES.get(cell, "")) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=400)).print("", table)


def _say(text: str, style: str = "") -> None:
    Console().print(Text(printable(text), style), soft_wrap=True)
