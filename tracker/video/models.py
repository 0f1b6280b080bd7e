"""Hugging Face models that find and describe objects. Loading one needs the `video` extra.

Pictures are (height, width, 3) bytes in OpenCV's order: blue, green, red.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.tracker.video import MOST_ENLARGEMENT

STRIDE = 32  # pixels to a cell of a feature pyramid's coarsest level


class Found(NamedTuple):
    """The n objects in one picture."""

    boxes: Floats  # (n, 4) left, top, right, bottom in that picture's pixels
    scores: Floats  # (n,)
    labels: list[str]


def plain_label(label: str) -> str:
    """Fit for a topic: "Traffic light" becomes "traffic_light"."""
    return re.sub(r"\W+", "_", label.strip().lower())


class Detector:
    """Any object-detection model that `transformers` knows, by name or folder.

    `size` is the shorter side, in pixels, at which it sees pictures.
    """

    def __init__(self, name: str, threshold: float, size: int | None = None) -> None:
        self._processor, self._model = _load(name, "AutoModelForObjectDetection", "--model")
        self._threshold, self._size = threshold, size
        self._names = {k: plain_label(name) for k, name in self._model.config.id2label.items()}
        self.labels = list(self._names.values())
        self._forward = self._model
        if self._model.device.type == "cpu":
            from floortrack.tracker.video.runtime import CpuRuntime

            self._forward = CpuRuntime(self._model)

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[Found]:
        # One batch per size: padding pictures to a common size shifts some models' boxes.
        found: dict[int, Found] = {}
        for shape in {picture.shape for picture in pictures}:
            alike = [i for i, picture in enumerate(pictures) if picture.shape == shape]
            found.update(zip(alike, self._detect([pictures[i] for i in alike]), strict=True))
        return [found[i] for i in range(len(pictures))]

    def _detect(self, pictures: Sequence[np.ndarray]) -> list[Found]:
        import torch

        sizes = input_sizes(self._processor.to_dict(), pictures[0].shape[:2], self._size)
        inputs = _inputs(self._processor, self._model, pictures, **sizes)
        try:
            with torch.no_grad():
                output = self._forward(**inputs)
        except (RuntimeError, ValueError) as error:
            height, width = inputs["pixel_values"].shape[-2:]
            raise InputError(
                f"the model fails on pictures resized to {width}x{height}: {_cause(error)}\n"
                "Give another --size, or a smaller --batch if memory ran out."
            ) from None
        results = self._processor.post_process_object_detection(
            output,
            threshold=self._threshold,
            target_sizes=[picture.shape[:2] for picture in pictures],
        )
        return [
            Found(
                result["boxes"].cpu().double().numpy(),
                result["scores"].cpu().double().numpy(),
                [self._names[label] for label in result["labels"].tolist()],
            )
            for result in results
        ]


def input_sizes(settings: dict[str, Any], shape: Sequence[int], size: int | None) -> dict[str, Any]:
    """What to change in an image processor's settings, for pictures of this height and width."""
    own = {key: settings[key] for key in ("size", "pad_size") if settings.get(key)}
    usual = min(own["size"].values())
    if "shortest_edge" in own["size"] and "pad_size" not in own:
        if size:
            longest = math.ceil(size * max(shape) / min(shape))
            return {"size": {"shortest_edge": size, "longest_edge": longest}}
        shortest = min(usual, round(MOST_ENLARGEMENT * min(shape)))
        return {"size": own["size"] | {"shortest_edge": shortest}}
    if not size:
        return {}
    # The model was trained on one shape, which must divide into its cells.
    return {
        key: {
            side: STRIDE * round(pixels * size / usual / STRIDE) for side, pixels in sides.items()
        }
        for key, sides in own.items()
    }


class Embedder:
    """Any image backbone that `transformers` knows: its pooled output describes a crop."""

    def __init__(self, name: str) -> None:
        self._processor, self._model = _load(name, "AutoModel", "--embeddings")

    def __call__(self, picture: np.ndarray, boxes: Floats) -> np.ndarray:
        """(n, d) unit vectors for n > 0 boxes that lie within the picture."""
        import torch

        crops = [_square_crop(picture, box) for box in boxes]
        with torch.no_grad():
            output = self._model(**_inputs(self._processor, self._model, crops))
        if getattr(output, "pooler_output", None) is None:
            raise InputError("--embeddings needs an image backbone, such as facebook/dinov2-small")
        vectors = output.pooler_output.flatten(1).float().cpu().numpy()
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _square_crop(picture: np.ndarray, box: Floats) -> np.ndarray:
    """Stretched to a square, since most backbones would otherwise keep only a person's waist."""
    (left, top), (right, bottom) = np.floor(box[:2]).astype(int), np.ceil(box[2:]).astype(int)
    return cv2.resize(picture[top:bottom, left:right], (256, 256))


def _load(name: str, auto_class: str, option: str) -> tuple[Any, Any]:
    try:
        import torch
        import transformers
    except ImportError as error:
        raise InputError(
            f"running a model needs {error.name}, which is not installed. In floortrack's "
            "checkout, run: pip install '.[video]'"
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = getattr(transformers, auto_class).from_pretrained(name)
        processor = transformers.AutoImageProcessor.from_pretrained(name)
    except (OSError, ValueError, ImportError) as error:
        raise InputError(
            f"cannot load the model {name!r}: {_cause(error)}\n"
            f"Give {option} the name of a Hugging Face model of that kind, or its folder."
        ) from None
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return processor, model.to(device).eval()


def _inputs(processor: Any, model: Any, pictures: Sequence[np.ndarray], **sizes: Any) -> Any:
    rgb = [np.ascontiguousarray(picture[..., ::-1]) for picture in pictures]
    inputs = processor(rgb, return_tensors="pt", input_data_format="channels_last", **sizes)
    return inputs.to(model.device, model.dtype)


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
