"""`floortrack history`: what a store holds, as the REST API gives it."""

import sys
from contextlib import closing
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from floortrack.common.errors import InputError
from floortrack.tracker.store.periods import By

if TYPE_CHECKING:
    from floortrack.tracker.store.database import Store

app = typer.Typer()


class Subject(StrEnum):
    COUNTS = "counts"
    HEAT = "heat"
    OUTAGES = "outages"
    PATHS = "paths"


class Form(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


class Erasure(StrEnum):
    PATHS = "paths"
    ALL = "all"


@app.command()
def history(
    scene: Annotated[
        str | None, Argument(metavar="[SCENE]", help="Its uid, if the store has several.")
    ] = None,
    data: Annotated[
        str | None,
        Option(
            metavar="DIR|URL",
            envvar="FLOORTRACK_DATA",
            help="The store.  [default: that of serve]",
            show_envvar=False,
        ),
    ] = None,
    start: Annotated[
        str | None,
        Option(
            "--from",
            metavar="TIME",
            help="2026-04-07, 2026-04-07T14:05, today or yesterday, in the scene's time zone.  "
            "[default: the start of the day that --to ends]",
        ),
    ] = None,
    end: Annotated[
        str | None,
        Option("--to", metavar="TIME", help="Not included.  [default: the latest day's end]"),
    ] = None,
    by: Annotated[By, Option(case_sensitive=False, help="A row for each.")] = By.HOUR,
    zone: Annotated[
        list[str] | None, Option(metavar="UID", help="The scene's is the whole floor. Repeatable.")
    ] = None,
    category: Annotated[str | None, Option(help="Only this one.")] = None,
    each_category: Annotated[
        bool, Option("--each-category", help="A row for each, not their sum.")
    ] = False,
    show: Annotated[Subject, Option(case_sensitive=False, help="What to list.")] = Subject.COUNTS,
    form: Annotated[
        Form | None,
        Option("--format", case_sensitive=False, help="[default: table on a terminal, else csv]"),
    ] = None,
    erase: Annotated[
        Erasure | None, Option(help="Delete the scene's paths (in the range, if given), or all.")
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Erase without asking.")] = False,
) -> None:
    """Show counts by minute, hour or day, heat, outages and paths from the store."""
    import msgspec

    from floortrack.tracker.store.counts import Row
    from floortrack.tracker.store.database import open_store
    from floortrack.tracker.store.export import write_csv, write_table
    from floortrack.tracker.store.history import Cell, History, Outage, Point

    with closing(open_store(data, existing=True)) as store:
        uid = scene or _only_scene(store)
        if erase:
            _erase(store, uid, erase, start, end, yes)
            return
        with store.reading() as connection:
            past = History(connection, uid)
            within = past.range(start, end)
            subjects: dict[Subject, tuple[Any, Any]] = {
                Subject.COUNTS: (
                    Row,
                    lambda within: past.counts(within, by, zone or (), category, each_category),
                ),
                Subject.HEAT: (Cell, past.heat),
                Subject.OUTAGES: (Outage, past.outages),
                Subject.PATHS: (Point, past.points),
            }
            kind, ask = subjects[show]
            rows, form = ask(within), form or (Form.TABLE if sys.stdout.isatty() else Form.CSV)
            if form is Form.JSON:
                typer.echo(msgspec.json.encode(past.answer(within, rows)))
            else:
                (write_csv if form is Form.CSV else write_table)(kind, rows, sys.stdout)


def _only_scene(store: "Store") -> str:
    from floortrack.tracker.store.history import stored_scenes

    with store.reading() as connection:
        uids = stored_scenes(connection)
    if len(uids) != 1:
        found = f"several scenes, so name one: {', '.join(uids)}" if uids else "no scene yet"
        raise InputError(f"the store at {store.name} has {found}")
    return uids[0]


def _erase(
    store: "Store", uid: str, what: Erasure, start: str | None, end: str | None, yes: bool
) -> None:
    from floortrack.tracker.store.history import History
    from floortrack.tracker.store.retention import erase_paths, erase_scene

    with store.reading() as connection:
        within = History(connection, uid).range(start or "1900-01-02", end or "2199-12-30")
    if what is Erasure.ALL and (start or end):
        raise InputError("--erase all takes no range: only paths can be erased in part")
    if what is Erasure.ALL and not store.claim(uid):
        raise InputError(f"a floortrack is writing scene {uid!r}, and would save it again: stop it")
    subject = "the paths" if what is Erasure.PATHS else "the history, paths and totals"
    subject += f" of {uid}" + f" from {start}" * bool(start) + f" until {end}" * bool(end)
    if not yes:
        typer.confirm(f"Erase {subject} in {store.name}?", abort=True)
    with store.writing() as connection:
        if what is Erasure.PATHS:
            erase_paths(connection, uid, *within.ms)
        else:
            erase_scene(connection, uid)
    store.scrub()
    typer.echo(f"Erased {subject}.")
