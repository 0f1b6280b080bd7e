"""The tables of docs/results.md and the README. Each figure is one `floortrack evaluate`.

python -m benchmarks.accuracy RECORDINGS --json accuracy.json
python -m benchmarks.tables docs/results.md accuracy.json
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer
from typer import Argument, Option

from benchmarks import held_out
from benchmarks.results import Cell, JsonOption, Results
from floortrack.common.documents import read_document, write_document
from floortrack.evaluation.gates import Suite
from floortrack.evaluation.run import Case, evaluate
from floortrack.evaluation.scores import Scores
from floortrack.evaluation.simulator.scenario import shipped
from floortrack.tracker.pipeline import warm_up

SUITE = Path(__file__).parents[1] / "datasets" / "gates-real.yaml"
SEED = 201  # of the scenarios; the constants were chosen on another
# HOTA of SceneScape's August 2025 controller, as shipped and tuned. It is not run here.
SCENESCAPE = {
    "wildtrack-annotated": (30.4, 88.1),
    "wildtrack-detector": (15.6, 75.6),
    "cmc1-frcnn": (13.9, 80.7),
    "cmc2-frcnn": (19.3, 27.0),
    "cmc2-fairmot": (19.3, 29.5),
    "retail-30fps": (84.7, 88.0),
    "retail-1fps": (58.1, 59.9),
}
# The README shows these, and the best and the worst.
FEATURED = {
    "wildtrack-annotated": "Wildtrack, annotated boxes",
    "wildtrack-detector": "Wildtrack, a detector's boxes",
    "cmc2-frcnn": "CMC2, ten people in a small room",
    "retail-30fps": "SceneScape's own test scene",
    "terrace-detr": "Terrace, DETR with embeddings",
    "frida2-annotated": "FRIDA, three ceiling fisheyes",
    "mot17-04": "MOT17-04, one camera",
}
THINNED = ("terrace-annotated", "shelf-openpose", "mot17-04", "mot17-09")
EMBEDDINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "`terrace-detr`": ("terrace-detr", {}),
    "`cmc2-fairmot`, every second frame": ("cmc2-fairmot", {"fps": 2}),
    "`cmc2-fairmot`, every third frame": ("cmc2-fairmot", {"fps": 4 / 3}),
    f"Simulated `corridor`, seed {SEED}": ("corridor", {"seed": SEED}),
}
BASELINES = ({"tracker": "bytetrack"}, {"tracker": "baseline"})

Row = list[Cell]
Table = tuple[list[str], Iterator[Row]]


class Runs:
    """Evaluations that start when they are asked for. Tables that need the same one share it."""

    def __init__(self, pool: Executor, data: Path, only: list[str]) -> None:
        self._pool, self._data = pool, data
        self.started: dict[str, Future[Scores]] = {}
        known = [gate.dataset for gate in Suite.model_validate(read_document(SUITE)).gates]
        if unknown := {*only} - {*known, *shipped()}:
            raise typer.BadParameter(f"{min(unknown)} is none of {', '.join([*known, *shipped()])}")
        self.recordings = [name for name in dict.fromkeys(known) if name in only or not only]
        self.scenarios = [name for name in shipped() if name in only or not only]

    def start(self, name: str, **options: Any) -> Future[Scores]:
        case = Case(dataset=name if name in shipped() else str(self._data / name), **options)
        if (key := ", ".join([name, case.label(), *case.changes()])) not in self.started:
            self.started[key] = self._pool.submit(_scores, case)
        return self.started[key]


def _scores(case: Case) -> Scores:
    return evaluate(case).scores


def _text(value: float | None, digits: int = 1) -> Cell:
    return None if value is None else f"{value:.{digits}f}"


def _figures(runs: list[Future[Scores]], key: str = "HOTA") -> Row:
    return [_text(run.result()[key]) for run in runs]


def _scenescape(name: str) -> Row:
    return [_text(value) for value in SCENESCAPE.get(name, (None, None))]


def recordings(runs: Runs) -> Table:
    digits = {"DetA": 1, "AssA": 1, "MOTA": 1, "IDF1": 1, "switches": 0, "error_m": 2}
    digits |= {"inside_95_ellipse": 0, "rms_jerk": 1}
    started = {name: runs.start(name, shake=5) for name in runs.recordings}

    def row(name: str, scores: Scores) -> Row:
        rest = [_text(scores[key], places) for key, places in digits.items()]
        return [f"`{name}`", _text(scores["HOTA"]), _text(scores["worst"]["HOTA"]), *rest]

    columns = ["Recording", "HOTA", "Worst run", "DetA", "AssA", "MOTA", "IDF1", "Switches"]
    columns += ["Error (m)", "Inside the 95 % ellipse (%)", "RMS jerk (m/s³)"]
    return columns, (row(name, run.result()) for name, run in started.items())


def others(runs: Runs) -> Table:
    options: list[dict[str, Any]] = [{}, {"smooth": True}, *BASELINES]
    started = {name: [runs.start(name, **one) for one in options] for name in runs.recordings}
    columns = ["Recording", "Online", "`--smooth`", "ByteTrack", "Textbook", "SceneScape"]
    columns += ["SceneScape, tuned", "IDF1 online", "IDF1 ByteTrack", "IDF1 textbook"]
    return columns, (
        [f"`{name}`", *_figures(own), *_scenescape(name), *_figures([own[0], *own[2:]], "IDF1")]
        for name, own in started.items()
    )


def summary(runs: Runs) -> Table:
    options: list[dict[str, Any]] = [{"shake": 5}, *BASELINES]
    started = {name: [runs.start(name, **one) for one in options] for name in runs.recordings}

    def rows() -> Iterator[Row]:
        hota = {name: [run.result()["HOTA"] for run in own] for name, own in started.items()}
        ranked = sorted(hota, key=hota.__getitem__)
        shown = [(label, name) for name, label in FEATURED.items() if name in hota]
        shown += [(f"The best, `{name}`", name) for name in ranked[-1:]]
        shown += [(f"The worst, `{name}`", name) for name in ranked[:1]]
        yield from ([label, *map(_text, hota[name]), *_scenescape(name)] for label, name in shown)
        if means := [_text(fmean(column)) for column in zip(*hota.values(), strict=True)]:
            yield [f"The mean of all {len(hota)}", *means, None, None]

    return [
        "HOTA",
        "floortrack",
        "ByteTrack",
        "Textbook",
        "SceneScape",
        "SceneScape, tuned",
    ], rows()


def thinned(runs: Runs) -> Table:
    started = {
        name: [runs.start(name, shake=5), runs.start(name, shake=3, fps=5)]
        for name in THINNED
        if name in runs.recordings
    }
    rows = ([f"`{name}`", *_figures(own)] for name, own in started.items())
    return ["Recording", "Every frame", "5 fps"], rows


def embeddings(runs: Runs) -> Table:
    kinds = "keep", "drop", "random"
    started = {
        label: [runs.start(name, shake=3, embeddings=kind, **options) for kind in kinds]
        for label, (name, options) in EMBEDDINGS.items()
        if name in runs.recordings + runs.scenarios
    }
    rows = ([label, *_figures(own)] for label, own in started.items())
    return ["Case", "Its own", "None", "Random"], rows


def simulation(runs: Runs) -> Table:
    started = {name: runs.start(name, seed=SEED) for name in runs.scenarios}
    remarks = {
        "highway": "Length within {length_error_percent:.0f} %, heading within "
        "{heading_error_deg:.1f} degrees",
        "forklifts": "3D box HOTA {HOTA_3D}",
    }

    def row(name: str, scores: Scores) -> Row:
        on_levels = "3D error {error_3d_m:.2f} m; at most {wrong_level_s:.1f} s on the wrong level"
        also = remarks.get(name, on_levels * (scores["error_3d_m"] is not None)).format(**scores)
        errors = _text(scores["error_m"], 2), _text(scores["inside_95_ellipse"], 0)
        return [f"`{name}`", _text(scores["HOTA"]), *errors, also]

    columns = ["Scenario", "HOTA", "Error (m)", "Inside the 95 % ellipse (%)", "Also"]
    return columns, (row(name, run.result()) for name, run in started.items())


TABLES: dict[str, Callable[[Runs], Table]] = {
    table.__name__: table
    for table in (recordings, thinned, others, summary, embeddings, simulation)
}
PARTS = [*TABLES, "held-out"]


def main(
    data: Annotated[Path, Argument(exists=True, file_okay=False, help="The recordings' folder.")],
    parts: Annotated[list[str] | None, Argument(help=f"Of {', '.join(PARTS)}.")] = None,
    only: Annotated[
        list[str] | None, Option(help="Just this recording or scenario. Repeatable.")
    ] = None,
    json: JsonOption = None,
    scores: Annotated[Path | None, Option(help="Keep every score, for floortrack compare.")] = None,
) -> None:
    if unknown := {*(parts or ())} - {*PARTS}:
        raise typer.BadParameter(f"{min(unknown)} is none of {', '.join(PARTS)}")
    chosen, results = parts or [*(TABLES if only else PARTS)], Results(json)
    warm_up()  # or each worker would compile the engine for itself
    pool = ProcessPoolExecutor(mp_context=get_context("spawn"))
    try:
        runs = Runs(pool, data, only or [])
        tables = {name: table(runs) for name, table in TABLES.items() if name in chosen}
        for name, table in tables.items():
            results.table(f"accuracy-{name}", *table)
    finally:
        pool.shutdown(cancel_futures=True)
    if scores:
        write_document({"gates": {key: run.result() for key, run in runs.started.items()}}, scores)
    if "held-out" in chosen:
        held_out.run(results, data)


if __name__ == "__main__":
    typer.run(main)
