"""The cuda back end's choice of program, with the CPU standing in for what needs a GPU."""

import numpy as np
import pytest
import torch

from urnet_ros import Segmenter
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.runtime.backends import cuda
from urnet_ros.runtime.backends.eager import TorchProgram
from urnet_ros.runtime.graph import FrameGraph
from urnet_ros.runtime.upsample import upsample_logits


class Correct(TorchProgram):
    def __init__(self, shape, graph, stream):
        super().__init__(shape, graph, "cpu")

    def segmentations(self, boxes):
        return [
            Segmentation(
                upsample_logits(logits, box).argmax(0).astype("u1"),
                upsample_logits(confidence[..., None].astype("f4"), box)[0].round().astype("u1"),
            )
            for box, logits, confidence in zip(boxes, *self.scores(), strict=False)
        ]


class Uncompilable(Correct):
    def __init__(self, *_):
        raise RuntimeError("ptxas failed")


class WrongLogits(Correct):
    def scores(self):
        logits, confidence = super().scores()
        return logits[..., ::-1].copy(), confidence


class NotFinite(Correct):
    def scores(self):
        logits, confidence = super().scores()
        return logits * np.nan, confidence


class WrongInBatches(Correct):
    def scores(self):
        return [x[:1].repeat(len(x), 0) for x in super().scores()]


class WrongLabels(Correct):
    def segmentations(self, boxes):
        return [Segmentation(x.labels ^ 1, x.confidence) for x in super().segmentations(boxes)]


@pytest.fixture
def start(model, monkeypatch):
    def start(triton, captured=Correct):
        monkeypatch.setattr(cuda, "TritonProgram", triton)
        monkeypatch.setattr(cuda, "CudaProgram", captured)
        monkeypatch.setattr(cuda.CudaBackend, "choose_device", lambda *_: "cpu")
        monkeypatch.setattr(cuda.CudaBackend, "stream", None)
        monkeypatch.setattr(cuda.CudaBackend, "_triton_graph", property(lambda self: self.graph))
        return Segmenter(model, backend="cuda")

    return start


def test_correct_kernels_are_kept(start, caplog):
    start(Correct, captured=Uncompilable)
    assert "Triton" not in caplog.text


@pytest.mark.parametrize(
    "triton", [Uncompilable, WrongLogits, NotFinite, WrongInBatches, WrongLabels]
)
def test_faulty_kernels_fall_back_with_one_warning(start, triton, reference, make_frame, caplog):
    frames = [make_frame(seed=seed) for seed in range(2)]
    results = start(triton).batch(*zip(*frames, strict=True))
    for frame, result in zip(frames, results, strict=True):
        assert (result.labels == reference(*frame).labels).mean() > 0.98
    assert caplog.text.count("Triton is unavailable") == 1


@pytest.mark.parametrize(
    ("captured", "cause"), [(Uncompilable, "ptxas failed"), (WrongLogits, "differ from eager")]
)
def test_with_no_correct_program_it_says_why(start, captured, cause):
    with pytest.raises(ValueError, match=f"{cause}.*choose backend torch"):
        start(Uncompilable, captured)


def test_a_frame_that_overflows_float16_is_an_error(model, make_frame, monkeypatch):
    monkeypatch.setattr(cuda.TorchBackend, "precisions", lambda _: ["float16"])
    segmenter = Segmenter(model, backend="torch", device="cpu")
    forward = FrameGraph.forward

    def overflowing(graph, rgb, depth):
        graph.net.decoder.bias.fill_(torch.inf)
        return forward(graph, rgb, depth)

    monkeypatch.setattr(FrameGraph, "forward", overflowing)
    for call in (segmenter, segmenter.logits):
        with pytest.raises(ValueError, match="overflows in float16; choose precision float32"):
            call(*make_frame())
