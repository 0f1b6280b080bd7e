"""Tables as spreadsheets and scripts save them: any separator, title rows, decimal commas."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO
from unicodedata import normalize

from floortrack.common.errors import InputError
from floortrack.common.units import metres_per

SEPARATORS = "\t;|, "  # in order of preference, since a comma may also be a decimal mark
LONGEST_LINE = 100_000
HEADER_WITHIN = 100  # lines
SAMPLE = 1000  # lines from which the decimal mark is learnt

_UNIT = re.compile(r"[(\[](.*)[)\]]\s*$")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[.,]?(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_TIDY = str.maketrans("\N{MINUS SIGN}", "-", " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")


@dataclass(frozen=True)
class _Layout:
    path: Path
    columns: dict[str, int]
    units: dict[str, str]
    marks: frozenset[str]  # the decimal marks that the file is seen to use


@dataclass(frozen=True, slots=True)
class Row:
    """A row's cells by column name. Errors name the file, the line and the value."""

    line: int
    cells: list[str]
    _layout: _Layout

    @property
    def where(self) -> str:
        return f"{self._layout.path}, line {self.line}"

    def __contains__(self, name: str) -> bool:
        index = self._layout.columns.get(name, len(self.cells))
        return index < len(self.cells) and bool(self.cells[index].strip())

    def text(self, name: str) -> str:
        if name not in self:
            raise InputError(f"{self.where}: {name} is empty: fill it in or remove the row")
        text = self.cells[self._layout.columns[name]].strip()
        if "\N{REPLACEMENT CHARACTER}" in text:
            raise InputError(f"{self.where}: {name} is not UTF-8: save the file as CSV UTF-8")
        return text

    def number(self, name: str) -> float:
        text = self.text(name)
        try:
            plain = "," not in text and "," not in self._layout.marks and text.isascii()
            value = float(text if plain and " " not in text else self._plain(text))
        except ValueError as error:
            remedy = error if isinstance(error, InputError) else "write a number"
            raise InputError(f"{self.where}: {name} is {text[:40]!r}: {remedy}") from None
        if not math.isfinite(value):
            raise InputError(f"{self.where}: {name} is {text[:40]!r}: write a finite number")
        return value

    def integer(self, name: str) -> int:
        if not (value := self.number(name)).is_integer():
            raise InputError(f"{self.where}: {name} is {value:g}: write a whole number")
        return int(value)

    def unit(self, name: str) -> str | None:
        """What the column's heading has in brackets, such as `ms` for `time (ms)`."""
        return self._layout.units.get(name)

    def metres(self, name: str, units: str = "m") -> float:
        """A length, in the units of its heading, such as `x (cm)`, or else in `units`."""
        return self.number(name) * metres_per(self.unit(name) or units)

    def _plain(self, text: str) -> str:
        text = normalize("NFKC", text).translate(_TIDY)
        mark = _decimal_mark(text)
        if mark is None:
            if len(self._layout.marks) != 1 and ("," in text or "." in text):
                raise InputError(
                    "its separator could mark thousands or decimals, so write it without "
                    "thousands separators and with a decimal point"
                )
            mark = max(self._layout.marks, default=".")
        whole, _, fraction = text.partition(mark)
        grouping = "," if mark == "." else "."
        if _GROUPED[grouping].fullmatch(whole):
            whole = whole.replace(grouping, "")
        return f"{whole}.{fraction}" if mark in text else whole


def _decimal_mark(number: str) -> str | None:
    """The decimal mark that this spelling proves. `1,234` and `1234` prove none."""
    marks = [character for character in number if character in ".,"]
    if not marks or (len(marks) == 1 and _GROUPED[marks[0]].fullmatch(number)):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")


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
    path, required = Path(path), list(columns if required is None else required)
    names = {_key(other): name for name in columns for other in (name, *columns[name])}
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = _lines(file, path)
        sample = list(islice(lines, SAMPLE))
        if found := _find_header(sample, names, required):
            start, separator, header = found
        elif headerless and (first := _find_numbers(sample, len(required))):
            (start, separator), header = first, list(columns)
        else:
            wanted = ", ".join(required)
            raise InputError(f"{path}: no table found: save it as CSV UTF-8 with columns {wanted}")
        layout = _layout(path, header, names, _cells(sample[start:], separator))
        reader = _reader(chain(sample[start:], lines), separator)
        try:
            for cells in reader:
                if "".join(cells).strip() and cells != header and not cells[0].startswith("#"):
                    row = Row(start + reader.line_num, cells, layout)
                    if found and "".join(cells[len(header) :]).strip():
                        raise InputError(
                            f"{row.where} has more cells than the header: quote any that hold "
                            f"{separator!r}"
                        )
                    yield row
        except csv.Error as error:
            raise InputError(f"{path}, line {start + reader.line_num}: {error}") from None


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise InputError(f"{path}: a line is over the limit of {LONGEST_LINE} characters")
        yield line


def _reader(lines: Iterator[str], separator: str) -> Any:
    lines = (" ".join(line.split()) for line in lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(lines: list[str], separator: str) -> list[str]:
    return [cell for line in lines for row in _reader(iter([line]), separator) for cell in row]


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", _UNIT.sub("", heading).casefold())


def _is_number(cell: str) -> bool:
    return len(cell) < 40 and bool(_NUMBER.fullmatch(cell.translate(_TIDY)))


def _find_header(
    lines: list[str], names: dict[str, str], required: list[str]
) -> tuple[int, str, list[str]] | None:
    """The index of the line after the header, the separator and the headings."""
    for index, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in SEPARATORS:
            cells = _cells([line.lstrip("#")], separator)
            if {names.get(_key(cell)) for cell in cells} >= set(required):
                return index + 1, separator, cells
    return None


def _find_numbers(lines: list[str], count: int) -> tuple[int, str] | None:
    """The index of the first line of numbers and its separator, unless it has unknown headings."""
    for index, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in SEPARATORS:
            cells = _cells([line], separator)
            if len(cells) >= count and sum(map(_is_number, cells)) >= max(count - 2, 2):
                above = [line for line in lines[:index] if line.strip()[:1] not in "#"][-1:]
                headings = [cell for cell in _cells(above, separator) if cell.strip()]
                return None if len(headings) == len(cells) else (index, separator)
    return None


def _layout(path: Path, header: list[str], names: dict[str, str], cells: list[str]) -> _Layout:
    columns, units = {}, {}
    for index, heading in enumerate(header):
        if (name := names.get(_key(heading))) is None:
            continue
        if name in columns:
            raise InputError(f"{path}: two columns stand for {name}: remove or rename one")
        columns[name] = index
        if unit := _UNIT.search(heading):
            units[name] = unit[1]
    marks = {_decimal_mark(cell.translate(_TIDY)) for cell in cells if _is_number(cell)}
    return _Layout(path, columns, units, frozenset(mark for mark in marks if mark))
