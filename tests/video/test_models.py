"""Real models. These need the `video` extra and download weights, so they run only when asked."""

import os
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from floortrack.common.errors import InputError
from floortrack.tracker.io.files.messages import read_messages
from floortrack.tracker.video.models import Detector, Embedder
from tests.video.films import detect, film, run, scene, scene_file

pytestmark = pytest.mark.skipif(
    not os.environ.get("FLOORTRACK_TEST_MODELS"),
    reason="set FLOORTRACK_TEST_MODELS=1 to run models",
)


def test_detr_finds_a_person_and_a_backbone_recognises_her(tmp_path):
    portrait = cv2.resize(cv2.imread(get_sample_data("grace_hopper.jpg", False)), (200, 240))
    video = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 1, (640, 480))
    for left in (40, 400):
        image = np.full((480, 640, 3), 160, np.uint8)
        image[240:, left : left + 200] = portrait
        video.write(image)
    video.release()
    run(
        *("detect", f"a={tmp_path / 'a.avi'}", "-o", tmp_path / "found.jsonl"),
        *("--scene", scene_file(tmp_path, (1280, 960)), "--label", "person"),
        *("--model", "facebook/detr-resnet-50", "--embeddings", "facebook/dinov2-small"),
    )
    first, second = read_messages(tmp_path / "found.jsonl", scene((1280, 960)))
    assert first.boxes == pytest.approx(np.array([[80, 500, 480, 960]]), abs=30)
    assert second.boxes == pytest.approx(np.array([[800, 500, 1200, 960]]), abs=30)
    [wall] = Embedder("facebook/dinov2-small")(image, np.array([[0, 0, 100, 200]]))
    assert first.embeddings[0] @ second.embeddings[0] > 0.8 > 0.3 > first.embeddings[0] @ wall


def test_the_default_architecture_runs_from_a_folder(tmp_path):
    import transformers

    labels = {0: "Pallet jack"}
    config = transformers.RTDetrV2Config(id2label=labels, decoder_layers=2, num_queries=5)
    transformers.RTDetrV2ForObjectDetection(config).save_pretrained(tmp_path)
    transformers.RTDetrImageProcessor(size={"height": 128, "width": 128}).save_pretrained(tmp_path)
    a, b = film(tmp_path / "a.avi", 1), film(tmp_path / "b.avi", 1, size=(160, 160))
    messages = detect(f"a={a}", f"b={b}", "--model", tmp_path, "--threshold", 0, "--size", 150)
    assert [list(message["objects"]) for message in messages] == [["pallet_jack"]] * 2

    config.anchor_image_size = [128, 128]
    config.save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"(?s)fails on pictures resized to 256x256.*--size"):
        detect(f"a={a}", "--model", tmp_path, "--size", 256)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot load the model"):
        Detector(str(tmp_path), 0.5)


def test_openvino_takes_over_with_the_same_boxes_and_reports_to_nobody(
    monkeypatch, caplog, tmp_path
):
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('telemetry was loaded')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("floortrack.tracker.video.runtime.WORTH_CONVERTING", 2)
    portrait = cv2.imread(get_sample_data("grace_hopper.jpg", False))
    pictures = [portrait, portrait[:, ::-1]]
    detector = Detector("facebook/detr-resnet-50", 0.9, size=224)
    before = detector(pictures)
    detector(pictures)
    monkeypatch.setattr(detector._model, "forward", None)  # PyTorch is no longer needed
    for first, second in zip(before, detector(pictures), strict=True):
        assert "person" in first.labels
        assert second.labels == first.labels
        assert second.boxes == pytest.approx(first.boxes, abs=0.5)
    assert not caplog.text


@pytest.mark.parametrize("fault", ["wrong boxes", "error"])
def test_a_model_that_converts_wrongly_stays_with_pytorch(caplog, fault):
    import torch

    from floortrack.tracker.video.runtime import WORTH_CONVERTING, CpuRuntime

    class Untraceable(torch.nn.Module):
        def forward(self, pixel_values):
            if fault == "error" and (torch.jit.is_tracing() or torch.compiler.is_exporting()):
                raise NotImplementedError(fault)
            values = pixel_values[:, 0] * float(pixel_values.max())  # a trace keeps this number
            return SimpleNamespace(logits=values, pred_boxes=values + 1)

    runtime = CpuRuntime(Untraceable())
    for _ in range(WORTH_CONVERTING + 2):
        assert runtime(pixel_values=torch.full((1, 3, 4, 4), 3.0)).logits.max() == 9
    assert caplog.text.count("carrying on with PyTorch") == 1
