import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from urnet_ros.runtime.letterbox import Box
from urnet_ros.runtime.upsample import upsample_confidence, upsample_labels, upsample_logits

CANVAS = (64, 96)


def smooth_logits(classes=4, gain=5):
    coarse = np.random.default_rng(0).normal(0, gain, (4, 6, classes)).astype(np.float32)
    return cv2.resize(coarse, (24, 16))


@pytest.mark.parametrize("frame", [(64, 96), (480, 640), (480, 848), (500, 200), (1080, 1920)])
@pytest.mark.parametrize("gain", [1, 30])
def test_labels_follow_the_upsampled_logits(frame, gain):
    logits, box = smooth_logits(gain=gain), Box.centred(frame, CANVAS)
    exact = upsample_logits(logits, box).argmax(0)
    assert (upsample_labels(logits, box) == exact).mean() > 0.995


def test_a_slanted_edge_has_no_steps():
    rows, columns = np.mgrid[:16, :24].astype(np.float32)
    logits = np.zeros((16, 24, 255), np.float32) - 100
    logits[..., 7], logits[..., 254] = 0, columns - 0.3 * rows - 8
    labels = upsample_labels(logits, Box.centred((256, 384), CANVAS))
    edge = (labels == 7).sum(1)
    assert set(np.unique(labels)) == {7, 254}
    assert set(np.diff(edge)) == {0, 1}


def test_confidence_lies_where_the_logits_do():
    confidence = np.clip(smooth_logits()[..., 0] * 10 + 128, 0, 255).astype(np.uint8)
    box = Box.centred((500, 200), CANVAS)
    exact = upsample_logits(confidence[..., None].astype(np.float32), box)[0]
    assert np.abs(upsample_confidence(confidence, box) - exact).max() < 2


@settings(derandomize=True, deadline=None)
@given(st.tuples(st.integers(1, 400), st.integers(1, 400)))
def test_every_frame_size_comes_back(frame):
    box = Box.centred(frame, CANVAS)
    assert upsample_labels(smooth_logits(), box).shape == frame
    assert upsample_confidence(np.zeros((16, 24), np.uint8), box).shape == frame
