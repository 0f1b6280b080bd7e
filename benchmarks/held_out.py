"""What choosing the engine's constants without a site costs on that site.

Each trial scales every constant at random. For each site the best trial is chosen three ways: on
the other sites, on all sites, and on that site alone.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.results import JsonOption, Results
from benchmarks.sites import real_sites, score_all
from floortrack.tracker.engine.parameters import Parameters

TRIALS = 16
SPREAD = 0.2  # of the logarithm


def _perturbed(rng: np.random.Generator) -> Parameters:
    """What lies between 0 and 1 is scaled as odds, and so stays there."""
    changed = {}
    for name, given in asdict(Parameters()).items():
        value = np.array(given)
        scaled = value * np.exp(rng.normal(0, SPREAD, value.shape))
        share = (value > 0) & (value < 1)
        changed[name] = (scaled / np.where(share, 1 - value + scaled, 1)).tolist()
    return Parameters(**changed)


def run(results: Results, data: Path, trials: int = TRIALS, shake: int = 1) -> None:
    sites, rng = real_sites(data), np.random.default_rng(0)
    candidates = [Parameters(), *(_perturbed(rng) for _ in range(trials))]
    shipped, *others = score_all(sites, candidates, shake)
    scores = np.array(others)  # without the shipped constants, which have seen every site
    totals = scores.sum(axis=1)
    rows = {
        "The other sites": [own[np.argmax(totals - own)] for own in scores.T],
        "All sites": scores[np.argmax(totals)],
        "That site alone": scores.max(axis=0),
        "As shipped": shipped,
    }
    cells = ([name, *(f"{v:.1f}" for v in (*row, np.mean(row)))] for name, row in rows.items())
    results.table("held-out", ["Constants chosen on", *sites, "Mean"], cells)


def main(
    data: Annotated[Path, typer.Argument(help="The real recordings' folder.")],
    trials: int = TRIALS,
    shake: int = 1,
    json: JsonOption = None,
) -> None:
    run(Results(json), data, trials, shake)


if __name__ == "__main__":
    typer.run(main)
