"""What each of the engine's mechanisms is worth: the change in HOTA with it switched off."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.results import JsonOption, Results
from benchmarks.sites import knocked, real_sites, score_all
from floortrack.common.arrays import Floats
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.engine.parameters import Parameters

SWITCHED_OFF: dict[str, dict[str, Any]] = {
    "Truncated edges": {f"truncation_{edge}": 1e-9 for edge in ("foot", "side", "head")},
    "Bodies that taper": {"taper": 0},
    "Postures": {"posture_shares": (1e-99,) * len(Parameters.posture_shares)},
    "Scores": {"score_slope": 0, "start_score": 0},
    "Lasting errors": {"lasting": 0, "persistence": 0},
    "Less agility at rest": {"resting": 1},
    "Reassociation": {"contest": 0},
    "Ambiguous boxes count less": {"ambiguity": 0},
    "Appearance": {"likeness": 0},
    "Misses": {"miss": 0},
    "Misses that last": {"miss_again": 1},
    "Occlusion": {"occlusion": 0},
    "Overlapped boxes vouch less": {"overlap_discount": 0},
    "Merging duplicates": {"merge_distance": 0},
    "Nested boxes": {"nested": 2},
    "Rejoining fragments": {"return_area": 1e-99},
    "Undoing swaps": {"encounter": 0},
    "Doors": {"entrances": 0},
    "Learned noise": {"least_noise": 1, "most_noise": 1},
    "Learned rotation": {"rotation_rate": 0},
    "Learned blind spots": {"occlusion_prior": 1e9, "place_prior": 1e9},
    "Learned sizes": {"size_learning": 0},
    "Setting cameras aside": {"disagreement": 1e99},
    "Realigning them": {"straying": 9},
    "Fixtures": {"denied_log_odds": -1e9},
}
SCENARIOS = {"corridor": 30, "concourse": 10}  # and their seconds


def _rows(trials: Iterator[Floats]) -> Iterator[list[str]]:
    base = next(trials)
    yield ["Nothing (HOTA)", *(f"{value:.1f}" for value in (*base, base.mean()))]
    for name, scores in zip(SWITCHED_OFF, trials, strict=True):
        changes = scores - base
        yield [name, *(f"{change:+z.1f}" for change in (*changes, changes.mean()))]


def main(
    data: Annotated[Path, typer.Argument(help="The real recordings' folder.")],
    shake: int = 3,
    json: JsonOption = None,
) -> None:
    columns = real_sites(data)
    columns["Knocked"] = [knocked(columns["Wildtrack"][1], 5, "y", 5)]
    columns["Simulated"] = [
        simulate(name, 101, seconds=s).recording for name, s in SCENARIOS.items()
    ]
    trials = [Parameters(), *(Parameters(**changes) for changes in SWITCHED_OFF.values())]
    rows = _rows(score_all(columns, trials, shake))
    Results(json).table("ablation", ["Switched off", *columns, "Mean"], rows)


if __name__ == "__main__":
    typer.run(main)
