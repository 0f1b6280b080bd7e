"""Numbers as people write them: with decimal commas, and with their thousands set apart."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from floortrack.common.errors import InputError

_NUMBER = re.compile(r"[-+]?[\d.,]*\d[.,]?(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_GAP = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")


def is_number(text: str) -> bool:
    return len(text) < 40 and bool(_NUMBER.fullmatch(_tidy(text)))


def decimal_marks(texts: Iterable[str]) -> frozenset[str]:
    """Those that the numbers among these texts are seen to use."""
    return frozenset(filter(None, (_decimal_mark(_tidy(t)) for t in texts if is_number(t))))


def to_number(text: str, marks: frozenset[str]) -> float:
    """`marks` are those of the file. Raises ValueError, or InputError if the text is ambiguous."""
    if "," not in marks and "," not in text and " " not in text and text.isascii():
        return float(text)
    text = _tidy(text)
    if (mark := _decimal_mark(text)) is None:
        if len(marks) != 1 and ("," in text or "." in text):
            raise InputError(
                "its separator could mark thousands or decimals, so write it without "
                "thousands separators and with a decimal point"
            )
        mark = max(marks, default=".")
    whole, _, fraction = text.partition(mark)
    grouping = "," if mark == "." else "."
    if _GROUPED[grouping].fullmatch(whole):
        whole = whole.replace(grouping, "")
    return float(f"{whole}.{fraction}" if mark in text else whole)


def _tidy(text: str) -> str:
    return _GAP.sub("", normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-"))


def _decimal_mark(number: str) -> str | None:
    """The decimal mark that this spelling proves. `1,234` and `1234` prove none."""
    marks = [character for character in number if character in ".,"]
    if not marks or (len(marks) == 1 and _GROUPED[marks[0]].fullmatch(number)):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")
