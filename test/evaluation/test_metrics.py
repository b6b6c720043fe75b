import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from urnet_ros.evaluation.metrics import BoundaryIoU, Confusion, Reliability


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
@pytest.mark.parametrize("unlabelled", [0, 0.2])
def test_scores_equal_those_of_scikit_learn(unlabelled, dtype):
    random = np.random.default_rng(0)
    # Class 4 is only predicted, and class 5 is neither true nor predicted.
    truth = random.choice(np.uint8([0, 1, 2, 3, 255]), (3, 40, 50), p=[0.5, 0.2, 0.1, 0.05, 0.15])
    predicted = np.where(
        random.random(truth.shape) < 0.6, truth % 5, random.integers(0, 5, truth.shape)
    )
    predicted[random.random(truth.shape) < unlabelled] = 255
    confusion = Confusion(6)
    for frame in zip(truth.astype(dtype), predicted.astype(dtype), strict=True):
        confusion.add(*frame)

    pair = truth[truth != 255], predicted[truth != 255]
    iou = 100 * metrics.jaccard_score(*pair, labels=range(5), average=None)
    assert confusion.iou == pytest.approx([*iou, np.nan], nan_ok=True)
    assert confusion.miou == pytest.approx(iou.mean())
    assert confusion.pixel_accuracy == pytest.approx(100 * metrics.accuracy_score(*pair))
    recall = metrics.recall_score(*pair, labels=range(4), average="macro")
    assert confusion.mean_accuracy == pytest.approx(100 * recall)
    assert np.array_equal(confusion.matrix, metrics.confusion_matrix(*pair, labels=range(6)))


def test_the_calibration_error_equals_that_of_scikit_learn():
    random = np.random.default_rng(0)
    levels = [level for level in range(256) if level % 17]  # an edge may go to either bin
    confidence = random.choice(np.uint8(levels), 20_000)
    is_right = random.random(confidence.size) < (confidence / 255) ** 2
    reliability = Reliability()
    reliability.add(confidence, is_right)
    accuracy, sureness = calibration_curve(is_right, confidence / 255, n_bins=15)
    shares = np.histogram(confidence / 255, 15, (0, 1))[0] / confidence.size
    assert reliability.error == pytest.approx(100 * shares @ np.abs(accuracy - sureness))
    assert reliability.error == pytest.approx(100 / 6, abs=1)


def test_boundary_iou_counts_only_the_band_along_each_boundary():
    truth = np.zeros((120, 160), np.uint8)  # so the band is 4 pixels wide
    truth[:, 80:] = 1
    boundaries = BoundaryIoU()
    boundaries.add(truth, np.pad(truth, [(0, 0), (2, 0)])[:, :160].copy())
    assert boundaries.iou[:2] == pytest.approx([100 * 2 / 6] * 2)
    assert np.isnan(boundaries.iou[2])
