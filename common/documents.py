"""Reading and writing JSON and YAML files, with errors that say where and what."""

import json
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from floortrack.common.drafts import write_whole
from floortrack.common.errors import InputError
from floortrack.common.inputs import encoding, open_bytes, plain_name

LARGEST_FILE = 20_000_000  # bytes; a scene of a thousand cameras takes one million
YAML_SUFFIXES = (".yaml", ".yml")


class _Loader(yaml.SafeLoader):
    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        """YAML 1.1 would read the camera `010` as 8 and the field of view `70:40` as 4240."""
        plain = node.value.removeprefix("-")
        padded = len(plain) > 1 and plain.startswith("0")
        return int(node.value) if plain.isdigit() and not padded else node.value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        refuse_repeats("key", [k.value for k, _ in node.value if isinstance(k, yaml.ScalarNode)])
        return super().construct_mapping(node, deep)


_CONSTRUCTORS: dict[str, Any] = {
    "int": _Loader.construct_integer,
    "timestamp": _Loader.construct_yaml_str,
    "opencv-matrix": _Loader.construct_yaml_map,
    "opencv-nd-matrix": _Loader.construct_yaml_map,
    "python/tuple": _Loader.construct_yaml_seq,
}
for _tag, _constructor in _CONSTRUCTORS.items():
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _constructor)


def read_text(path: Path) -> str:
    """Strictly decoded, and decompressed if need be."""
    with open_bytes(path) as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise InputError(f"the file is over the limit of {LARGEST_FILE // 10**6} MB")
    try:
        return content.decode(encoding(content))
    except UnicodeDecodeError as error:
        raise InputError(f"not UTF-8 at byte {error.start + 1}: save the file as UTF-8") from None


def read_document(path: Path | str) -> Any:
    """The content of a JSON file, or of a YAML file if it is named so."""
    path = Path(path)
    with about(str(path)):
        if plain_name(path).suffix.lower() not in YAML_SUFFIXES:
            return parse_json(read_text(path))
        first, *others = [*islice(parse_yaml(read_text(path)), 2)] or [None]
        if others:
            raise InputError("it holds several YAML documents: keep one")
        return first


def parse_json(text: str) -> Any:
    with parsing("JSON"):
        return json.loads(text, object_pairs_hook=_unique)


def parse_yaml(text: str) -> Iterator[Any]:
    """Each document that is not empty."""
    with parsing("YAML", yaml.YAMLError):
        # OpenCV opens its files with a directive that is not valid YAML.
        documents = yaml.load_all(text.replace("%YAML:", "#YAML:", 1), _Loader)
        yield from (document for document in documents if document is not None)


@contextmanager
def parsing(language: str, error_type: type[Exception] = ValueError) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, RecursionError, error_type) as error:
        raise InputError(f"not valid {language}: {error}") from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        refuse_repeats("key", [key for key, _ in pairs])
    return mapping


def write_document(data: Any, path: Path | str) -> None:
    """Write JSON, or YAML if the file is named so. A failure leaves an older file whole."""
    path = Path(path)
    if path.suffix.lower() in YAML_SUFFIXES:
        text = yaml.safe_dump(data, sort_keys=False, default_flow_style=None, allow_unicode=True)
    else:
        text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    write_whole(text.encode(), path)


def refuse_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input and would be overwritten: choose another name")


def refuse_repeats(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{kind} {name!r} appears {count} times: rename or remove the copies")


@contextmanager
def about(place: str) -> Iterator[None]:
    """Put `place` before the message of any input error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{place}: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    """The first few faults, each with its key, its value and what is wanted."""
    faults = []
    for fault in error.errors(include_url=False)[:4]:
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in fault["loc"]).lstrip(".")
        key = key if key.isprintable() else repr(key)
        value = reprlib.repr(fault["input"])
        if fault["type"] == "missing":
            faults.append(f"{key} is missing: add it")
        elif fault["type"] == "extra_forbidden":
            faults.append(f"{key} is not a known key: correct or remove it")
        elif fault["type"] == "model_type":
            faults.append(f"{key or 'it'} is {value}: it should be an object with named keys")
        else:
            wanted = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            faults.append(f"{key} is {value}: {wanted}" if key else wanted)
    return "; ".join(faults)
