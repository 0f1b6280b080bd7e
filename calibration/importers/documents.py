"""A calibration file in any syntax, as plain values. Importers remove what they use of it."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from defusedxml import ElementTree

from floortrack.common.arrays import Floats
from floortrack.common.documents import about, parse_json, parse_yaml, parsing, read_text
from floortrack.common.errors import InputError
from floortrack.common.inputs import plain_name

STRUCTURED = (".xml", ".yml", ".yaml", ".json", ".toml")
MOST_VALUES, DEEPEST = 1_000_000, 40  # YAML's aliases can make billions of a few lines

_ECHOED = re.compile(r"^[Kk]:", re.MULTILINE)  # ROS's CameraInfo, redirected to a file
_WORD = re.compile(r"[^\s,;\[\]()]+")
_ARRAY = re.compile(r"^array\(('\w',)?")  # as some ROS 2 releases print a list


@dataclass
class Document:
    path: Path
    data: Any  # None for plain text
    text: str = ""

    @property
    def stem(self) -> str:
        return plain_name(self.path).stem

    @property
    def camera_name(self) -> str:
        """Its own, or for a name like `calibration.json`, its folder's."""
        general = re.fullmatch(r"(?i)calib(ration)?|homography|h", self.stem)
        return self.path.resolve().parent.name if general else self.stem

    def unused(self) -> list[str]:
        """The keys that are left, as dotted paths."""
        return list(dict.fromkeys(_paths(self.data, "")))


def load(path: Path) -> Document:
    with about(str(path)):
        text, suffix = read_text(path), plain_name(path).suffix.lower()
        if suffix == ".json":
            data = parse_json(text)
        elif suffix == ".toml":
            with parsing("TOML"):
                data = tomllib.loads(text)
        elif suffix == ".xml":
            with parsing("XML", ElementTree.ParseError):
                data = _element(ElementTree.fromstring(text.lstrip()))
        elif suffix in STRUCTURED or _ECHOED.search(text):
            data = _yaml(text)
        else:
            return Document(path, None, text)
        return Document(path, _copied(data, iter(range(MOST_VALUES)), 0))


def _yaml(text: str) -> Any:
    """An echo of a topic repeats one message until it is interrupted, so its first is enough."""
    documents = parse_yaml(text)
    first: Any = next(documents, {})
    if isinstance(first, dict) and "distortion_model" in first and first.keys() & {"K", "k"}:
        return first
    return [first, *others] if (others := list(islice(documents, 10_000))) else first


def _element(node: Any) -> Any:
    if len(node) and all(child.tag == "_" for child in node):  # OpenCV's sequence
        return list(map(_element, node))
    entries = {key: value for key, value in node.attrib.items() if key != "type_id"}
    for child in node:
        if child.tag in entries:
            raise InputError(f"<{child.tag[:40]}> appears twice: give each camera a file")
        entries[child.tag] = _element(child)
    text = (node.text or "").strip().strip('"')
    return text if text and not len(node) else entries


def _copied(value: Any, budget: Iterator[int], depth: int) -> Any:
    if next(budget, None) is None or depth > DEEPEST:
        raise InputError(f"it is over the limit of {MOST_VALUES} values or {DEEPEST} levels")
    if isinstance(value, dict):
        return {str(key): _copied(item, budget, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_copied(item, budget, depth + 1) for item in value]
    return value


def _paths(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict) and "data" not in value and not value.keys() & {"x", "lat"}:
        for key, item in value.items():
            yield from _paths(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
        for item in value:
            yield from _paths(item, path)
    elif value is not None and value != "":
        yield path


def flat_numbers(value: Any) -> Floats:
    """From nested lists, a `rows`/`cols`/`data` node, x y z, or text. Empty if it is none."""
    try:
        array = np.array([float(word) for word in islice(_leaves(value), 100)])
    except (TypeError, ValueError, OverflowError):
        return np.empty(0)
    return array if np.all(np.abs(array) < 1e15) else np.empty(0)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        value = value.get("data", [value[axis] for axis in "xyzw" if axis in value])
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif isinstance(value, str):
        yield from (match[0] for match in _WORD.finditer(_ARRAY.sub("", value)))
    else:
        yield value


def numbers(data: Any, key: str, *counts: int) -> Floats:
    """Removes the numbers under a key, of which there must be one of these counts."""
    value = data.pop(key, None) if isinstance(data, dict) else None
    if value is None:
        raise InputError(f"{key} is missing: add it")
    if len(array := flat_numbers(value)) not in counts:
        raise InputError(f"{key} must be {' or '.join(map(str, counts))} finite numbers")
    return array
