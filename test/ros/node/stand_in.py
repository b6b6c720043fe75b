"""The real node around a stand-in for the network, which shows which frames it was given.

Labels are the red channel, and confidence is the depth in millimetres, both modulo 256.
The model's name chooses a misbehaviour.
"""

import sys
import time
from types import SimpleNamespace

import numpy as np

from urnet_ros import CameraStream
from urnet_ros.camera import check
from urnet_ros.camera.depth import to_metres
from urnet_ros.camera.exposure import Exposure
from urnet_ros.labels.label_set import LabelSet, nyu40
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.ros.node.spin import run

GOOD_CALLS = {"fails_at_once": 0, "fails_later": 3}


class StandIn:
    backend = description = "stand-in"
    batch_size, threshold, warning = 1, 0.0, None
    label_set = LabelSet.from_names([*nyu40().names, *map(str, range(40, 255))])
    # Without a floor among the model's classes, no frames are turned to find the orientation.
    info = SimpleNamespace(label_set=LabelSet.from_names(["a", "b"]), sources={})

    def __init__(self, model):
        self.model, self.calls = model, 0
        time.sleep(3600 if model == "never_loads" else 0)

    def input_size_for(self, *_, **__):
        return None

    def describe(self, _size):
        return self.description

    def batch(self, rgbs, depths, **_):
        return list(map(self, rgbs, depths))

    def __call__(self, rgb, depth):
        if self.calls == GOOD_CALLS.get(self.model):
            raise RuntimeError("the device is gone")
        self.calls += 1
        time.sleep(0.2 if self.model == "slow" else 0)
        millimetres = np.rint(to_metres(depth) * 1000).astype(np.int64)
        return Segmentation(rgb[..., 0].copy(), millimetres.astype(np.uint8))


def make_stream(model, rotation, **_):
    if model != "checks_exposure":  # Plain frames carry their numbers, and would count as blind.
        check.assess_exposure = lambda *_: Exposure()
    stream = CameraStream(StandIn(model), guide="none", rotation=rotation)
    if model == "fails_outside_the_network":
        stream.scene = lambda *_: 1 / 0
    return stream


if __name__ == "__main__":
    sys.exit(run(make_stream))
