"""`floortrack simulate`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from floortrack.common.errors import InputError

app = typer.Typer()


@app.command()
def simulate(
    scenario: Annotated[
        str,
        typer.Argument(
            help="A scenario file; or shop, corridor, concourse, warehouse, highway, forklifts, "
            "hoist, ramp or atrium; or load, for benchmarks."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The recording folder to write.")],
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same files.")] = 0,
    seconds: Annotated[float | None, typer.Option(help="Instead of the scenario's length.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as fps=5 or detector.misses=0.2."),
    ] = None,
) -> None:
    """Write a simulated recording: scene, detections and truth."""
    from floortrack.evaluation.recording import write_recording
    from floortrack.evaluation.simulator.load import load_recording
    from floortrack.evaluation.simulator.scenario import load_scenario
    from floortrack.evaluation.simulator.simulation import Simulation

    overrides = _overrides(changes or []) | ({} if seconds is None else {"seconds": seconds})
    if "seed" in overrides:
        raise InputError("give the seed as --seed")
    _refuse_real_data(output)
    if scenario == "load":
        write_recording(load_recording(seed=seed, **overrides), output)
    else:
        Simulation(load_scenario(scenario, **overrides), seed).write(output)
    print(f"Wrote {output}. Track and score it with: floortrack evaluate {output}")


def _refuse_real_data(folder: Path) -> None:
    from floortrack.evaluation.recording import FILES, MAP, read_recording

    if found := [name for name in (*FILES, MAP) if (folder / name).exists()]:
        with suppress(InputError):
            if read_recording(folder).boxes == "simulated":
                return
        raise InputError(f"{folder / found[0]} is not from a simulation: choose another folder")


def _overrides(changes: list[str]) -> dict[str, Any]:
    overrides: dict[str, Any] = {}
    for change in changes:
        key, equals, value = change.partition("=")
        section, dot, name = key.partition(".")
        if not equals or not isinstance(overrides.get(section, {}), dict):
            raise InputError(f"--set {change}: expected each KEY=VALUE once, such as fps=5")
        overrides[section] = overrides.get(section, {}) | {name: value} if dot else value
    return overrides
