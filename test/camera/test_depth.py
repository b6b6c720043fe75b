import numpy as np
import pytest

from urnet_ros.camera.depth import to_metres, unit_error


def test_units_come_from_the_type_and_holes_become_zero():
    assert to_metres(np.uint16([[0, 2500]])) == pytest.approx(np.float32([[0, 2.5]]))
    floats = np.array([[np.nan, np.inf, -np.inf, -1, 1e300, 2.5]])
    assert to_metres(floats).tolist() == [[0, 0, 0, 0, 0, 2.5]]


def test_depth_with_no_unit_is_refused():
    with pytest.raises(ValueError, match="uint8; expected uint16 millimetres"):
        to_metres(np.ones((2, 2), np.uint8))


def test_float_millimetres_are_noticed():
    assert "millimetres" in unit_error(np.full((9, 9), 2000, np.float32))
    for fine in (np.float32(2), np.float32("nan"), np.uint16(2000)):
        assert unit_error(np.full((9, 9), fine)) is None
