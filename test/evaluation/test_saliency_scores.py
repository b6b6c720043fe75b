import numpy as np
import pytest

pytest.importorskip("py_sod_metrics")

from urnet_ros.evaluation.saliency_scores import SaliencyScores


def scores(probability, truth):
    meter = SaliencyScores()
    meter.add(probability.astype(np.float32), truth)
    return meter.summary()


@pytest.fixture
def truth():
    return np.pad(np.ones((20, 20), np.uint8), 10)


def test_a_right_map_scores_fully_however_faint(truth):
    expected = {"mae": 0, "max_f": 1, "s": 1, "max_e": 1}
    assert scores(0.4 + 0.2 * truth, truth) == pytest.approx(expected, abs=1e-3)


def test_half_the_object(truth):
    half = truth * (np.arange(40) < 20)
    found = scores(half, truth)
    assert found["mae"] == pytest.approx(200 / 1600)
    assert found["max_f"] == pytest.approx(1.3 * 0.5 / (0.3 + 0.5))
    assert 0.5 < found["s"] < 0.9 and 0.5 < found["max_e"] < 0.9
