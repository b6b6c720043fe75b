import pytest

from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.data.recording import ReadOptions
from urnet_ros.data.sources import DatasetRecording
from urnet_ros.evaluation.int8_calibration import calibrate
from urnet_ros.labels.label_set import nyu40


def test_a_metric_model_is_not_calibrated_on_depth_without_a_unit(model, tmp_path, make_frame):
    rgb, depth = make_frame()
    dataset = Dataset(nyu40(), ["a", "b"], lambda name: Sample(name, rgb, depth, 0), metric=False)
    with pytest.raises(ValueError, match="has no unit, but urnet-t needs metres"):
        calibrate(model, DatasetRecording(tmp_path, dataset, ReadOptions()))
