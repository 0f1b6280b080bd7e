"""A PyTorch detection model on a CPU, handed over to OpenVINO once that pays."""

import logging
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from io import StringIO
from types import SimpleNamespace
from typing import Any

import torch

WORTH_CONVERTING = 8  # pictures of one shape, which cost PyTorch about what converting does
TOLERANCE = 0.01  # in a logit, and in a box's share of the picture

Inputs = dict[str, torch.Tensor]  # the first axis counts pictures
Outputs = tuple[torch.Tensor, ...]  # (pictures, queries, labels) logits, (pictures, queries, 4)

log = logging.getLogger(__name__)


class CpuRuntime:
    """Is called as its model is. Converting fixes the shape of the input, so each has its own."""

    def __init__(self, model: Any) -> None:
        self._original = _Traceable(model).eval()
        self._pictures: Counter[torch.Size] = Counter()
        self._runs: dict[torch.Size, Callable[[Inputs], Outputs]] = {}

    def __call__(self, **inputs: torch.Tensor) -> SimpleNamespace:
        pixels = inputs["pixel_values"]
        shape = pixels.shape[1:]
        if shape not in self._runs and self._pictures[shape] >= WORTH_CONVERTING:
            self._runs[shape] = self._fastest(_one(inputs, 0))
        self._pictures[shape] += len(pixels)
        logits, boxes = self._runs.get(shape, self._original)(inputs)
        return SimpleNamespace(logits=logits, pred_boxes=boxes)

    def _fastest(self, example: Inputs) -> Callable[[Inputs], Outputs]:
        # Traced on noise, so that whatever a trace wrongly fixes shows on the real picture.
        noise = example | {"pixel_values": torch.rand_like(example["pixel_values"])}
        try:
            converted = _converted(self._original, noise)
            if _agree(self._original(example), converted(example)):
                return converted
            cause = "its boxes differ"
        except Exception as error:  # any model may be given, and OpenVINO's errors share no class
            cause = str(error).strip().partition("\n")[0]
        log.warning("OpenVINO cannot run this model (%s); carrying on with PyTorch", cause)
        return self._original


class _Traceable(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: Inputs) -> Outputs:
        output = self.model(**inputs)
        return output.logits, output.pred_boxes


def _converted(module: _Traceable, example: Inputs) -> Callable[[Inputs], Outputs]:
    # Without this, importing OpenVINO reports to Google Analytics.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    shapes = [list(tensor.shape) for tensor in example.values()]
    # Unless it is verbose, it silences the process's log, and for good if it fails.
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
        graph = openvino.convert_model(
            module, example_input={"inputs": example}, input=shapes, verbose=True
        )
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # by default it takes 16 bits, which change the scores
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "ENABLE_CPU_PINNING": False,  # or several processes would all take the same cores
    }
    compiled = openvino.Core().compile_model(graph, "CPU", settings)

    def run(inputs: Inputs) -> Outputs:
        results = [
            compiled([tensor.numpy() for tensor in _one(inputs, k).values()]).to_tuple()
            for k in range(len(inputs["pixel_values"]))
        ]
        return tuple(torch.cat(list(map(torch.from_numpy, c))) for c in zip(*results, strict=True))

    return run


def _one(inputs: Inputs, k: int) -> Inputs:
    return {name: tensor[k : k + 1] for name, tensor in inputs.items()}


def _agree(first: Outputs, second: Outputs) -> bool:
    """In any order, since some models sort their queries, and rounding can swap two."""
    ours, theirs = (torch.cat(outputs, dim=-1)[0] for outputs in (first, second))
    return bool(torch.cdist(ours, theirs, p=torch.inf).amin(dim=1).max() < TOLERANCE)
