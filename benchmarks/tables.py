"""Fills a doc's tables with what the benchmarks wrote with --json.

    python -m benchmarks.tables docs/performance.md bench.json serve.json

A table goes between the lines `<!-- table: NAME -->` and `<!-- end -->`.
"""

import re
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.results import Table, markdown, read_tables

_PLACE = re.compile(r"^(<!-- table: (\S+) -->)\n(?:(?!<!--).*\n)*(<!-- end -->)$", re.MULTILINE)


def filled(text: str, tables: dict[str, Table]) -> str:
    """Places for which there is no table keep what they hold."""

    def fill(place: re.Match[str]) -> str:
        start, name, end = place.groups()
        return f"{start}\n{markdown(tables[name])}\n\n{end}" if name in tables else place[0]

    return _PLACE.sub(fill, text)


def main(
    doc: Annotated[Path, typer.Argument(exists=True, help="A Markdown file, which is rewritten.")],
    results: Annotated[list[Path], typer.Argument(exists=True, help="The later ones prevail.")],
) -> None:
    tables = {name: table for path in results for name, table in read_tables(path).items()}
    text = doc.read_text(encoding="utf-8")
    doc.write_text(filled(text, tables), encoding="utf-8")
    places = {name for _, name, _ in _PLACE.findall(text)}
    for label, names in [
        ("Filled", places & tables.keys()),
        ("Not measured, and left as they were", places - tables.keys()),
        ("Without a place in this doc", tables.keys() - places),
    ]:
        if names:
            print(f"{label}: {', '.join(sorted(names))}")


if __name__ == "__main__":
    typer.run(main)
