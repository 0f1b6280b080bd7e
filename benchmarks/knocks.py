"""What one knocked camera costs: each of Wildtrack's is turned in six ways, by several angles."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.results import JsonOption, Results
from benchmarks.sites import SITES, Case, knocked
from floortrack.evaluation.readers import open_dataset
from floortrack.tracker.engine.parameters import Parameters

DEGREES = 2, 5, 12, 30


def _hota(folder: Path, camera: int = 0, axis: str = "y", degrees: float = 0) -> float:
    return Case(knocked(open_dataset(folder), camera, axis, degrees), runs=1).hota(Parameters())


def _row(folder: Path, pool: ProcessPoolExecutor) -> Iterator[str]:
    cameras, sound = range(len(open_dataset(folder).scene.cameras)), _hota(folder)
    yield from (f"`{folder.name}`", f"{sound:.1f}")
    for degrees in DEGREES:
        knocks = product(cameras, "xyz", (degrees, -degrees))
        runs = [pool.submit(_hota, folder, *knock) for knock in knocks]
        changes = np.array([run.result() for run in runs]) - sound
        yield f"{changes.mean():+z.1f} ({changes.min():+z.1f})"


def main(
    data: Annotated[Path, typer.Argument(help="The real recordings' folder.")],
    json: JsonOption = None,
) -> None:
    columns = ["Recording", "HOTA", *(f"{degrees} degrees" for degrees in DEGREES)]
    with ProcessPoolExecutor() as pool:
        rows = (list(_row(data / name, pool)) for name in SITES["Wildtrack"])
        Results(json).table("knocks", columns, rows)


if __name__ == "__main__":
    typer.run(main)
