"""Tables as spreadsheets and scripts save them: any separator, title rows, decimal commas."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from floortrack.common.errors import InputError
from floortrack.common.inputs import open_text
from floortrack.common.numerals import decimal_marks, is_number, to_number
from floortrack.common.units import metres_per

LONGEST_LINE = 100_000
SAMPLE = 1000  # lines from which the layout is learnt
_COMMENT = re.compile(r"#(?!N/[AV]|[A-Z/0]+[!?])")  # but not a spreadsheet's #N/A or #REF!
_UNIT = re.compile(r"[(\[]([^(\[]*)[)\]]\s*$")


@dataclass(slots=True)
class Row:
    """A row's cells by column name. Errors name the file, the line and the value."""

    line: int
    cells: list[str]
    table: "Table"

    @property
    def where(self) -> str:
        return f"{self.table.path}, line {self.line}"

    def get(self, name: str) -> str:
        index = self.table.columns.get(name, LONGEST_LINE)
        return self.cells[index].strip() if index < len(self.cells) else ""

    def __contains__(self, name: str) -> bool:
        return bool(self.get(name))

    def text(self, name: str) -> str:
        if not (text := self.get(name)):
            raise InputError(f"{self.where}: {name} is empty: fill it in or remove the row")
        if "\N{REPLACEMENT CHARACTER}" in text:
            raise InputError(f"{self.where}: {name} is not UTF-8: save the file as CSV UTF-8")
        return text

    def number(self, name: str) -> float:
        text, remedy = self.text(name), "write a finite number"
        try:
            if math.isfinite(value := to_number(text, self.table.marks)):
                return value
        except ValueError as error:
            remedy = str(error) if isinstance(error, InputError) else "write a number"
        raise InputError(f"{self.where}: {name} is {text[:40]!r}: {remedy}")

    def integer(self, name: str) -> int:
        if not (value := self.number(name)).is_integer():
            raise InputError(f"{self.where}: {name} is {value:g}: write a whole number")
        return int(value)

    def metres(self, name: str, units: str = "m") -> float:
        """A length, in the units of its heading, such as `x (cm)`, or else in `units`."""
        return self.number(name) * metres_per(self.table.unit(name) or units)


class Table:
    """Look at `sample`, set `columns`, and then take the `rows` once."""

    def __init__(self, path: Path) -> None:
        self.path, self._rest = path, _records(path)
        self.sample = [Row(*record, self) for record in islice(self._rest, SAMPLE)]
        self.marks = decimal_marks({cell for row in self.sample for cell in row.cells})
        self.columns: dict[str, int] = {}
        self.header: list[str] = []

    def find_header(self, names: Mapping[str, str], required: Sequence[str]) -> bool:
        """Drop all down to the first row that has these columns. `names` are by `heading_key`."""
        for index, row in enumerate(self.sample):
            if {names.get(heading_key(cell)) for cell in row.cells} >= set(required):
                self.header, self.sample = row.cells, self.sample[index + 1 :]
                return True
        return False

    def find_numbers(self, count: int, least: int) -> bool:
        """Drop all above the first row of `count` cells or more, of which `least` are numbers."""
        for index, row in enumerate(self.sample):
            numeric = len(row.cells) >= count and sum(map(is_number, row.cells)) >= least
            if numeric and not _COMMENT.match(row.cells[0]):
                above = self.sample[index - 1].cells if index else ["#"]
                headed = sum(map(bool, above)) == len(row.cells) and not above[0].startswith("#")
                self.header, self.sample = above if headed else [], self.sample[index:]
                return True
        return False

    def unit(self, name: str) -> str | None:
        """What the column's heading has in brackets, such as `ms` for `time (ms)`."""
        unit = self.header and _UNIT.search(self.header[self.columns[name]])
        return unit[1] if unit else None

    def rows(self) -> Iterator[Row]:
        width = len(self.header) or LONGEST_LINE
        for row in chain(self.sample, (Row(*record, self) for record in self._rest)):
            if row.cells != self.header and not _COMMENT.match(row.cells[0]):
                if "".join(row.cells[width:]).strip():
                    raise InputError(
                        f"{row.where} has more cells than the header: quote any that hold "
                        "the separator"
                    )
                yield row


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", _UNIT.sub("", heading).casefold())


def read_table(
    path: Path | str,
    columns: Mapping[str, Sequence[str]],
    required: Sequence[str] | None = None,
    headerless: bool = False,
) -> Iterator[Row]:
    """Stream the rows of a table.

    Args:
        columns: The name of each column, with its other spellings.
        required: The columns that must be there; all of them by default.
        headerless: Whether a file without a header is read, in the order of `columns`.
    """
    table, required = Table(Path(path)), list(columns if required is None else required)
    names = {heading_key(other): name for name in columns for other in (name, *columns[name])}
    if not table.find_header(names, required):
        found = headerless and table.find_numbers(len(required), max(len(required) - 2, 2))
        if not found or table.header:
            wanted = ", ".join(required)
            raise InputError(f"{path}: no table found: save it as CSV UTF-8 with columns {wanted}")
    for index, heading in enumerate(table.header or columns):
        name = names.get(heading_key(heading))
        if name and table.columns.setdefault(name, index) != index:
            raise InputError(f"{path}: two columns stand for {name}: remove or rename one")
    yield from table.rows()


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row that has any, with its line's number."""
    from clevercsv import Detector

    lines = _lines(path)
    sample = list(islice(lines, SAMPLE))
    filled = [line for line in sample if line.strip() and not _COMMENT.match(line)]
    last = [re.sub("[ \0]+", " ", line.strip(" ")[-500:]) for line in filled[-30:]]
    dialect = Detector().detect("".join(last), delimiters=list("\t;|, ")) if last else None
    separator = (dialect and dialect.delimiter) or ","
    lines = chain(sample, lines)
    if separator == " ":
        lines = (" ".join(line.split()).replace("# ", "#") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if "".join(cells).strip())
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def _lines(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        while line := file.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE:
                raise InputError(f"{path}: a line is over the limit of {LONGEST_LINE} characters")
            yield line
