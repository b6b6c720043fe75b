import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from urnet_ros.runtime.letterbox import Box, fitted_size, letterboxed
from urnet_ros.runtime.model_info import STRETCHED, Normalisation
from urnet_ros.runtime.normalise import Normalise

SIDES = st.integers(1, 8192)


@settings(derandomize=True, deadline=None)
@given(st.tuples(SIDES, SIDES), st.tuples(st.integers(32, 2048), st.integers(32, 2048)))
def test_a_frame_fills_one_side_and_keeps_its_shape(frame, canvas):
    box = Box.centred(frame, canvas)
    scale = min(canvas[0] / frame[0], canvas[1] / frame[1])
    assert box.height == canvas[0] or box.width == canvas[1]
    assert abs(box.height - scale * frame[0]) < 1 and abs(box.width - scale * frame[1]) < 1
    assert box.top >= 0 and box.left >= 0


@settings(derandomize=True, deadline=None)
@given(st.tuples(SIDES, SIDES))
def test_the_fitted_input_never_has_many_more_pixels_or_shows_the_frame_smaller(frame):
    size = fitted_size(frame, (288, 384), 32)
    assert size[0] % 32 == size[1] % 32 == 0
    assert size[0] * size[1] <= 1.1 * 288 * 384
    fitted, plain = (Box.centred(frame, x) for x in (size, (288, 384)))
    assert fitted.height >= plain.height and fitted.width >= plain.width


def test_the_input_takes_the_cameras_shape_unless_the_model_has_no_step():
    assert fitted_size((480, 640), (288, 384), 32) == (288, 384)
    assert fitted_size((720, 1280), (288, 384), 32) == (256, 448)
    assert fitted_size((720, 1280), (288, 384), 0) == (288, 384)


@pytest.mark.parametrize("rule", [Normalisation(), Normalisation(channels="bgr"), STRETCHED])
def test_padding_normalises_to_zero(rule, make_frame):
    rgb, depth = make_frame(30, 90)
    color, metres = map(torch.tensor, letterboxed(rgb, depth + 700, rule, (60, 60)))
    for image in Normalise(rule)(color.permute(0, 3, 1, 2).float(), metres[:, None]):
        assert image[:, :, :20].abs().max() < 0.01 and image[:, :, 40:].abs().max() < 0.01
        assert image[:, :, 20].abs().max() > 0.1 and image[:, :, 39].abs().max() > 0.1


@pytest.mark.parametrize("size", [(32, 48), (70, 105), (300, 450)])
def test_depth_is_never_blended(size):
    depth = np.random.default_rng(0).choice(np.float32([0, np.nan, 1, 4]), (100, 150))
    _, metres = letterboxed(np.zeros((100, 150, 3), np.uint8), depth, Normalisation(), size)
    assert set(np.unique(metres)) == {0, 1, 4}


def test_fine_patterns_of_a_large_frame_do_not_alias():
    rgb = np.zeros((600, 900, 3), np.uint8)
    rgb[:, ::2] = 200
    color, _ = letterboxed(rgb, None, Normalisation(), (40, 60))
    assert np.abs(color.astype(int) - 100).max() <= 1


@pytest.mark.parametrize("channels", ["rgb", "bgr"])
def test_packed_colour_normalises_as_in_training(channels, make_frame):
    normalise = Normalise(Normalisation(channels=channels))
    rgb = torch.tensor(make_frame()[0])[None].float()
    assert normalise.packed_color(rgb).equal(normalise.color(rgb.permute(0, 3, 1, 2)))
