"""One camera's frames, labelled in order. The node, bag tools and benchmark each feed one."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.camera_setup import CameraSetup
from urnet_ros.camera.check import check, validate_arrays
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND
from urnet_ros.labels.label_set import DEFAULT_MASK_CLASSES, OVERLAY_OPACITY
from urnet_ros.labels.segmentation import Segmentation, validate_threshold
from urnet_ros.runtime.model_options import DEFAULT_MODEL
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.scene import Scene


class CameraStream:
    """Labels one camera's frames, and holds all that is remembered between them.

    It starts afresh when time goes back or the resolution changes. Feed it from one thread.

    Args:
        model: A model's name or file, or a `Segmenter` to share with other streams.
        calibration: The colour camera's, for the outputs that are in metres.
        threshold: As for `Segmenter`; by default a shared one's own.
        overlay_opacity: The weight of the class colours in `Scene.overlay`.
        mask_classes: The classes in `Scene.mask`.
        options: Those of `Segmenter`.
    """

    def __init__(
        self,
        model: str | Path | Segmenter = DEFAULT_MODEL,
        *,
        calibration: Calibration | None = None,
        threshold: float | None = None,
        overlay_opacity: float = OVERLAY_OPACITY,
        mask_classes: Sequence[str] = DEFAULT_MASK_CLASSES,
        **options: Any,
    ) -> None:
        if isinstance(model, str | Path):
            model = Segmenter(model, **options)
        elif options:
            raise ValueError(f"a shared Segmenter has its own {', '.join(options)}")
        self.segmenter, self.label_set = model, model.label_set
        self.batch_size = model.batch_size
        self.calibration, self.overlay_opacity = calibration, overlay_opacity
        self.threshold = validate_threshold(model.threshold if threshold is None else threshold)
        self.mask_ids = self.label_set.mask_ids(mask_classes)
        self.reset()

    @property
    def classes(self) -> list[str]:
        """The class names; a label is an index into them."""
        return list(self.label_set.names)

    def reset(self) -> None:
        """Forget all earlier frames."""
        self.frames = 0  # labelled since the last reset
        self._last: Frame | None = None

    def __call__(
        self,
        rgb: np.ndarray,
        depth: np.ndarray | None = None,
        stamp: float | None = None,
        calibration: Calibration | None = None,
    ) -> Scene:
        """Check and label arrays such as `Segmenter` takes. `stamp` is in seconds; None is now."""
        validate_arrays(rgb, depth)
        depth = np.zeros(rgb.shape[:2], np.uint16) if depth is None else depth
        frame = check(rgb, depth, CameraSetup(calibration or self.calibration))
        nanoseconds = time.monotonic_ns() if stamp is None else round(stamp * SECOND)
        return self.label([replace(frame, stamp=nanoseconds)])[0]

    def label(self, frames: Sequence[Frame]) -> list[Scene]:
        """Label the next frames, which `check` has passed. On a GPU they run as a batch."""
        rgbs, depths = [frame.rgb for frame in frames], [frame.depth for frame in frames]
        results = self.segmenter.batch(rgbs, depths, threshold=0.0)
        return [self._advance(*each) for each in zip(frames, results, strict=True)]

    def _advance(self, frame: Frame, result: Segmentation) -> Scene:
        last = self._last
        if last and (frame.stamp < last.stamp or frame.rgb.shape != last.rgb.shape):
            self.reset()
        self._last, self.frames = frame, self.frames + 1
        result = result.thresholded(self.threshold)
        return Scene(frame, result, self.label_set, self.overlay_opacity, self.mask_ids)
