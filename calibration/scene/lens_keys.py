"""A lens's model and distortion under the names that other tools give them."""

import re
from typing import Any

_LIST = re.compile(r"d|kc|dist|dist_?co\w*|distor[a-z]*(_?(co|param|vec)\w*)?", re.IGNORECASE)
_COEFFICIENT = re.compile(r"k[1-6]|p[12]", re.IGNORECASE)
_MODEL_KEYS = {"model", "distortion_model", "camera_model", "lens_model"}
_FISHEYE = {"fisheye", "opencv_fisheye", "equidistant", "kannala_brandt"}


def borrowed_lens_keys(*parts: dict[str, Any]) -> dict[str, Any]:
    """`distortion` and `model`, as far as the other keys of a camera or its lens state them."""
    found: dict[str, Any] = {}
    for part in parts:
        items = [(str(key), value) for key, value in part.items()]
        if named := {key: value for key, value in items if _COEFFICIENT.fullmatch(key)}:
            found["distortion"] = named
        for key, value in items:
            if key != "distortion" and _LIST.fullmatch(key) and isinstance(value, list | dict):
                found["distortion"] = _coefficients(value)
            elif (key, value) == ("fisheye", True) or (
                key in _MODEL_KEYS and isinstance(value, str) and value.lower() in _FISHEYE
            ):
                found["model"] = "fisheye"
    return found


def unread_keys(part: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if not borrowed_lens_keys({key: value})}


def _coefficients(value: Any) -> Any:
    """OpenCV and ROS write a matrix of one row or column, in lists or as its `data`."""
    value = value.get("data", value) if isinstance(value, dict) else value
    if isinstance(value, list) and all(isinstance(row, list) for row in value):
        return [number for row in value for number in row]
    return value
