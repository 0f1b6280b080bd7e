"""What a benchmark found, as named tables: printed as they come, and kept as JSON if asked.

    {"NAME": {"columns": ["Input", "Seconds"], "rows": [["300 people", 0.41]]}}

`benchmarks.tables` fills the docs from such files.
"""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, TypedDict

import typer

Cell = str | int | float | None  # None where nothing was measured
JsonOption = Annotated[Path | None, typer.Option("--json", help="Keep the tables in this file.")]
DIGITS = 3  # that are shown of a measurement


class Table(TypedDict):
    columns: list[str]
    rows: list[list[Cell]]


class Results:
    """Tables that the file already holds stay, unless they are measured again."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self.tables = read_tables(path) if path and path.exists() else {}

    def table(self, name: str, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        """`rows` may be a generator: each is printed as soon as it is measured."""
        table = Table(columns=list(columns), rows=[])
        print(f"\n{name}\n{markdown(table)}", flush=True)
        for row in rows:
            table["rows"].append([cell for _, cell in zip(columns, row, strict=True)])
            print(_line(row), flush=True)
        self.tables[name] = table
        if self._path:
            self._path.write_text(json.dumps(self.tables, indent=1) + "\n", encoding="utf-8")


def read_tables(path: Path) -> dict[str, Table]:
    tables: dict[str, Table] = json.loads(path.read_bytes())
    return tables


def markdown(table: Table) -> str:
    rule = "|---" * len(table["columns"]) + "|"
    return "\n".join([_line(table["columns"]), rule, *map(_line, table["rows"])])


def _line(cells: Sequence[Cell]) -> str:
    return "| " + " | ".join(map(_text, cells)) + " |"


def _text(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return (cell or "").replace("|", r"\|")
    if isinstance(cell, int) or not cell or not math.isfinite(cell):
        return f"{cell:,.0f}"
    decimals = DIGITS - 1 - math.floor(math.log10(abs(cell)))
    return f"{cell:,.{max(decimals, 0)}f}"
