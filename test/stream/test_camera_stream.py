import numpy as np
import pytest

from urnet_ros import Calibration, CameraStream


def test_it_gives_the_segmenters_labels_and_takes_its_options(model, reference, make_frame):
    scene = CameraStream(model, backend="torch", device="cpu")(*make_frame(), 0.0)
    np.testing.assert_array_equal(scene.labels, reference(*make_frame()).labels)
    np.testing.assert_array_equal(scene.confidence, reference(*make_frame()).confidence)


def test_it_starts_afresh_when_time_goes_back_or_the_resolution_changes(reference, make_frame):
    stream, counts = CameraStream(reference), []
    for stamp, height in [(5, 120), (5.1, 120), (1, 120), (1.1, 120), (1.2, 60), (1.3, 60)]:
        stream(*make_frame(height), stamp)
        counts.append(stream.frames)
    assert counts == [1, 2, 1, 2, 1, 2]


def test_streams_that_share_a_segmenter_keep_their_own_thresholds(reference, make_frame):
    strict, plain = CameraStream(reference, threshold=1), CameraStream(reference)
    assert (strict(*make_frame()).labels == 255).mean() > 0.9
    assert 255 not in plain(*make_frame()).labels
    assert reference.threshold == 0
    with pytest.raises(ValueError, match="a shared Segmenter has its own threads"):
        CameraStream(reference, threads=1)


def test_a_scene_does_not_change_when_the_caller_reuses_its_arrays(reference, make_frame):
    rgb, depth = make_frame()
    scene = CameraStream(reference)(rgb, depth)
    expected = scene.overlay()
    rgb[:], depth[:] = 0, 0
    assert scene.frame.depth.any()
    np.testing.assert_array_equal(scene.overlay(), expected)


def test_points_need_a_calibration(reference, make_frame):
    rgb, depth = make_frame()
    with pytest.raises(ValueError, match="needs the colour camera's calibration"):
        CameraStream(reference)(rgb, depth).points()
    stream = CameraStream(reference, calibration=Calibration(90, 60, 50, 50, 44.5, 29.5))
    corner = stream(rgb, depth).points()[-1, -1]
    assert corner["x"] == pytest.approx(depth[-1, -1] / 1000 * 89.5 / 100)
