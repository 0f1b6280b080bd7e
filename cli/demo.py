"""`floortrack demo`: the whole chain on this machine, with nothing to set up."""

from typing import Annotated

import typer
from typer import Argument, Option

from floortrack.cli.common import announce_compiling

app = typer.Typer()


@app.command()
def demo(
    dataset: Annotated[
        str, Argument(help="A dataset or a scenario, as for evaluate.", metavar="[DATASET]")
    ] = "shop",
    once: Annotated[bool, Option("--once", help="End after one pass.")] = False,
    speed: Annotated[
        float, Option(min=0, help="Times real time; 0 is as fast as the tracker answers.")
    ] = 1.0,
    http_port: Annotated[int, Option(min=0, max=65535, help="Another is taken if busy.")] = 8080,
    mqtt_port: Annotated[int, Option(min=0, max=65535, help="Likewise.")] = 1883,
) -> None:
    """Start a broker and the service, replay a scene in a loop, and score the first pass."""
    import signal

    from floortrack.evaluation.demo import Demo
    from floortrack.evaluation.metrics import score
    from floortrack.evaluation.terminal import print_scores

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    announce_compiling()
    try:
        with Demo.start(dataset, http_port, mqtt_port) as running:
            typer.echo(f"Live view: http://{running.http}")
            typer.echo(f"History:   http://{running.http}/?view=history (after a simulated week)")
            typer.echo(f"Broker:    {running.broker}")
            typer.echo(f"Playing {running.recording.name!r}; scores follow its end. Ctrl-C stops.")
            first = running.play(speed)
            typer.echo("\nScores of the first pass:")
            print_scores(score(running.recording, first.snapshots) | {"mqtt": first.transport})
            while not once:
                running.play(speed)
    except KeyboardInterrupt:
        typer.echo("Stopped.")
