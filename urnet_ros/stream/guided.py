"""The steps for one frame of a stream that has a guide."""

import math
from collections.abc import Callable

import cv2

from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND, USUAL_STEP
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.runtime.letterbox import Box, Size
from urnet_ros.runtime.prediction import Prediction
from urnet_ros.stream.edges import EdgeUpsampler
from urnet_ros.stream.fusion import TemporalFusion
from urnet_ros.stream.guide import Guide
from urnet_ros.stream.motion import MotionEstimator
from urnet_ros.stream.thumbnail import Thumbnail

_STRIDE = 4  # input pixels for each cell of the grid, as in URNet's logits
# A mean of two models is right more often than its probability says. Fitted on NYUv2.
_GUIDED_CONFIDENCE_EXPONENT = 0.75


class GuidedLabelling:
    """Follows the motion, blends in the past and the guide, and fits the labels to edges."""

    def __init__(self, guide: Guide) -> None:
        self._guide, self._motion, self._fusion = guide, MotionEstimator(), TemporalFusion()
        self._stamp, self._now = 0, 0.0
        guide.reset()

    def __call__(
        self, frame: Frame, size: Size, predicted: Callable[[], Prediction]
    ) -> Segmentation:
        """`predicted` waits for the network. All that needs only the images is done before."""
        guide, box = self._guide, Box.centred(frame.rgb.shape[:2], size)
        grid = math.ceil(size[0] / _STRIDE), math.ceil(size[1] / _STRIDE)
        fine = Thumbnail.of(frame, (2 * grid[0], 2 * grid[1]))
        coarse = fine.halved()
        motion = self._motion.add(fine, coarse)
        upsample = EdgeUpsampler(fine, coarse, box)
        step, self._stamp = (frame.stamp - self._stamp or USUAL_STEP) / SECOND, frame.stamp
        if motion:
            self._now += step
            self._fusion.advance(motion, step)
            if (answer := guide.take_answer(self._now)) is not None:
                self._fusion.add_answer(answer)
        else:
            self._fusion = TemporalFusion()
            guide.reset()

        probabilities = predicted().probabilities()
        if probabilities.shape[:2] != grid:
            probabilities = cv2.resize(probabilities, grid[::-1])
        fused = self._fusion.blend(probabilities, guide.age(self._now))
        result = upsample(fused, _GUIDED_CONFIDENCE_EXPONENT if self._fusion.has_guide else 1.0)
        # Only once frames follow each other: on unrelated stills the guide would be wasted.
        if motion and guide.request(frame, self._now, box, grid):
            self._fusion.note_request(grid)
        return result
