"""`floortrack serve` and its probe, `floortrack healthcheck`."""

import os
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from floortrack.cli import common
from floortrack.common.errors import InputError

app = typer.Typer()

Config = Annotated[
    Path | None, Option("--config", "-c", help="Settings file: ours, or SceneScape's tracker's.")
]
Http = Annotated[
    str | None, Option(metavar="HOST:PORT", help="HTTP address.  [default: 127.0.0.1:8080]")
]
SETUP_HELP = """Set a site up in the browser: calibrate, place a floor plan, and draw zones.

This is `serve --edit`. SCENE need not exist yet.
"""


@app.command()
def serve(
    scene_file: Annotated[
        Path | None, Argument(metavar="[SCENE]", help="Scene file, reloaded when it changes.")
    ] = None,
    broker: Annotated[
        str | None,
        Option(metavar="URL", help="mqtt://HOST:PORT, or mqtts:// for TLS.  [default: embedded]"),
    ] = None,
    edit: Annotated[
        bool | None, Option("--edit", help="Let the page and REST change the scene file.")
    ] = None,
    http: Http = None,
    config: Config = None,
    data: Annotated[
        str | None,
        Option(
            metavar="DIR|URL",
            help="The store: a folder, postgresql://..., or none.  [default: your state folder]",
        ),
    ] = None,
    keep_paths: common.KeepPaths = None,
    embedded_broker: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Where it listens.  [default: 127.0.0.1:1883]")
    ] = None,
    prefix: Annotated[str | None, Option(help="Of all topics.  [default: scenescape]")] = None,
    qos: Annotated[int | None, Option(help="0, 1 or 2, both ways.  [default: 1]")] = None,
    user: Annotated[
        str | None, Option(help="At the broker. The password is FLOORTRACK_PASSWORD.")
    ] = None,
    broker_auth: Annotated[Path | None, Option(help="JSON file with user and password.")] = None,
    ca_cert: Annotated[Path | None, Option(help="The broker's certificate authority.")] = None,
    client_cert: Annotated[Path | None, Option(help="Our certificate, for the broker.")] = None,
    client_key: Annotated[Path | None, Option(help="Its private key.")] = None,
    manager: Annotated[
        str | None, Option(metavar="URL", help="Take the scenes from SceneScape's Manager.")
    ] = None,
    manager_auth: Annotated[Path | None, Option(help="JSON file with user and password.")] = None,
    manager_ca_cert: Annotated[Path | None, Option(help="Its certificate authority.")] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Serve share I (from 0) of N of the scenes.")
    ] = None,
    share_embeddings: Annotated[
        bool | None,
        Option("--share-embeddings", help="Hand IDs over between scenes by appearance too."),
    ] = None,
    deepstream_topic: Annotated[
        str | None, Option(help="A topic on which DeepStream publishes all its cameras.")
    ] = None,
    zones: Annotated[
        bool | None,
        Option("--zones/--no-zones", help="Publish zone topics.  [default: unless --manager]"),
    ] = None,
    home_assistant: Annotated[
        bool | None, Option("--home-assistant", help="Announce the zones to it, over MQTT.")
    ] = None,
    http_token: Annotated[
        str | None, Option(help="For the page and the data. Prefer FLOORTRACK_HTTP_TOKEN.")
    ] = None,
    http_public: Annotated[
        bool | None, Option("--http-public", help="Serve them beyond loopback with no token.")
    ] = None,
    http_hosts: Annotated[
        str | None, Option(metavar="NAMES", help="Host names accepted when there is no token.")
    ] = None,
    confirm_s: common.ConfirmS = None,
    coast_s: common.CoastS = None,
    memory_s: common.MemoryS = None,
    smoothing_s: common.SmoothingS = None,
    log_level: Annotated[str | None, Option(help="debug, info, warning or error.")] = None,
    schema: Annotated[str | None, Option("--schema", "-s", hidden=True)] = None,  # SceneScape's
) -> None:
    """Track live: camera messages in and tracks out over MQTT, with a page and a REST API.

    Every option is also a variable (FLOORTRACK_BROKER) and a key in the settings file.
    """
    flags = {name: value for name, value in locals().items() if name != "schema"}
    import logging

    from floortrack.tracker.service.logs import start_logging
    from floortrack.tracker.service.settings import load_settings

    start_logging("info")
    log, code = logging.getLogger("floortrack.service"), 0
    try:
        settings = load_settings(**flags)
        start_logging(settings.log_level)
        from floortrack.tracker.service import run

        run.serve(settings)
    except (InputError, OSError) as error:
        log.error("%s", error)
        code = 2
    os._exit(code)  # a thread may be deep in the compiler, where it cannot be interrupted


@app.command("setup", help=SETUP_HELP)
@wraps(serve)
def setup(**flags: Any) -> None:
    flags["edit"] = True
    serve(**flags)


@app.command()
def healthcheck(
    http: Http = None,
    config: Config = None,
    ready: Annotated[bool, Option("--ready", help="Ask /readyz instead of /healthz.")] = False,
    port: Annotated[int | None, Option(help="The HTTP port alone.")] = None,
) -> None:
    """Ask the service on this machine how it is. Exits 0 if it is well, and 1 if not."""
    from http.client import HTTPConnection, HTTPException

    from floortrack.tracker.service.settings import load_settings

    address = load_settings(http=http, config=config).http_address.reachable()
    address = address._replace(port=port or address.port)
    connection = HTTPConnection(*address, timeout=4)
    try:
        connection.request("GET", "/readyz" if ready else "/healthz")
        well = connection.getresponse().status == 200
    except (OSError, HTTPException) as error:
        typer.echo(f"no answer from {address}: {error!r}", err=True)
        raise typer.Exit(1) from None
    typer.echo(("" if well else "not ") + ("ready" if ready else "healthy"))
    raise typer.Exit(0 if well else 1)
