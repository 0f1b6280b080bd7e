"""One evaluation as HTML: its scores, its charts, and what went wrong."""

from itertools import chain, islice, zip_longest

from floortrack.evaluation import scores
from floortrack.evaluation.report.charts import Axis
from floortrack.evaluation.report.clips import encode_clips
from floortrack.evaluation.report.clock import Clock
from floortrack.evaluation.report.floor import Floor
from floortrack.evaluation.report.incidents import find_incidents
from floortrack.evaluation.report.lanes import worst_lanes
from floortrack.evaluation.report.series import series_charts
from floortrack.evaluation.report.templates import COLOURS, fill, short
from floortrack.evaluation.run import Evaluation

HEADLINES = ("HOTA", "IDF1", "MOTA", "switches", "error_m", "rms_jerk")
WITH_LEVELS = ("HOTA", "IDF1", "MOTA", "switches", "error_3d_m", "wrong_level_s")
MOST_REPLAYS = 240


def run_html(evaluation: Evaluation, prefix: str = "") -> str:
    """`prefix` sets its elements' IDs apart from those of other runs on the page."""
    pairing, results, scene = evaluation.pairing, evaluation.scores, evaluation.recording.scene
    clock, floor = Clock.of(evaluation), Floor(evaluation.recording, pairing)
    listings = find_incidents(pairing, scene)
    by_turns = chain.from_iterable(zip_longest(*(one.incidents for one in listings.values())))
    replayed = list(islice(filter(None, by_turns), MOST_REPLAYS))
    clips = encode_clips(evaluation, clock, floor.frame, replayed)
    return fill(
        "run.html",
        prefix=prefix,
        results=results,
        run=results["run"],
        parts=[("All", results), *scores.distinct_categories(results).items()],
        headlines=WITH_LEVELS if scene.surfaces else HEADLINES,
        measured=[t for t, keys in scores.GROUPS.items() if {*map(results.get, keys)} != {None}],
        charts=floor.charts() | series_charts(pairing, clock),
        floor=floor,
        clock=clock,
        time_axis=Axis("Time (s)", *clock.span),
        truth=pairing.truth,
        true_name=lambda key: short(pairing.truth.ids[key]),
        track_name=lambda key: "" if key is None else short(pairing.tracks.ids[key]),
        colours=COLOURS,
        lanes=worst_lanes(pairing),
        listings=listings,
        has_levels=bool(scene.surfaces),
        replays={(one.kind, one.row): number for number, one in enumerate(replayed[: len(clips)])},
        clips=clips,
    )
