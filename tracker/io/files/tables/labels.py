"""The categories of a table's rows, where detectors write a name or only their class's number."""

import re
from collections.abc import Collection
from pathlib import Path

from floortrack.common.documents import YAML_SUFFIXES, about, read_document, read_text
from floortrack.common.errors import InputError
from floortrack.tracker.classes import BUILT_IN
from floortrack.tracker.io.files.tables.rows import TableOptions
from floortrack.tracker.io.wire.names import DEFAULT_CATEGORY

# The 80 classes of the COCO dataset, as YOLO models number them from 0.
COCO = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,"
    "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,"
    "backpack,umbrella,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,"
    "baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,"
    "banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,"
    "oven,toaster,sink,refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)
_NUMBER = re.compile(r"(-?\d{1,9})(?:[.,]0*)?", re.ASCII)


def class_names(given: str) -> dict[str, str]:
    """By number, from `coco`, `person,car`, `0=person,2=car`, or a file that lists them."""
    if Path(given[:255]).is_file():
        return names_in(Path(given))
    if Path(given[:255]).suffix.lower() in (".txt", ".names", *YAML_SUFFIXES):
        raise InputError(f"--classes {given}: no such file")
    items = [
        item.rpartition("=") for item in (COCO if given.lower() == "coco" else given).split(",")
    ]
    return {key.strip() or str(n): name.strip() for n, (key, _, name) in enumerate(items)}


def names_in(path: Path) -> dict[str, str]:
    """A name on each line, or the `names` of Ultralytics' data.yaml."""
    if path.suffix.lower() in YAML_SUFFIXES:
        document = read_document(path)
        names = document.get("names") if isinstance(document, dict) else None
    else:
        with about(str(path)):
            names = read_text(path).strip().splitlines()
    names = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(names, dict) or not all(isinstance(n, str | int) for n in names.values()):
        raise InputError(f"{path} has no list of class names: give them with --classes")
    return {str(number): str(name).strip() for number, name in names.items()}


def categories(
    labels: list[str],
    seen: Collection[str],
    names: dict[str, str],
    options: TableOptions,
    own: Collection[str],
) -> list[str]:
    """One for each label. `seen` are those of rows that count, and `own` the scene's classes."""
    names = class_names(options.classes) if options.classes else names
    numbers = {label: m[1] for label in labels if (m := _NUMBER.fullmatch(label))}
    if not names and not set(numbers.values()) & set(own):
        distinct = sorted({numbers[label] for label in seen if label in numbers}, key=int)
        # A detector of one class calls it 0 or 1, as detectors of COCO do a person.
        single = options.category != DEFAULT_CATEGORY or set(distinct) <= {"-1", "0", "1"}
        if len(distinct) > 1 or not single:
            raise InputError(
                f"its class_id or class is a number without a name ({', '.join(distinct[:8])}): "
                "give --classes coco, --classes 0=person,2=car, or --classes with a file of names"
            )
        names = dict.fromkeys(numbers.values(), options.category)
    named = [names.get(numbers[x], numbers[x]) if x in numbers else x for x in labels]
    return [n.lower() if n.lower() in BUILT_IN else n or options.category for n in named]
