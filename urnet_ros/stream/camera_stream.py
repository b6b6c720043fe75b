"""One camera's frames, labelled in order. The node, bag tools and benchmark each feed one."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.camera_setup import CameraSetup
from urnet_ros.camera.check import MOSTLY_HOLES, check, validate_arrays
from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND
from urnet_ros.labels.label_set import DEFAULT_MASK_CLASSES, OVERLAY_OPACITY, UNLABELLED
from urnet_ros.labels.segmentation import Segmentation, validate_threshold
from urnet_ros.runtime.letterbox import Size
from urnet_ros.runtime.model_options import DEFAULT_MODEL, NO_GUIDE, StreamOptions
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.correspondence import CorrespondenceCheck
from urnet_ros.stream.guide import Guide
from urnet_ros.stream.guided import GuidedLabelling
from urnet_ros.stream.orientation import OrientationCheck, rotated
from urnet_ros.stream.scene import Scene
from urnet_ros.stream.spatial import SpatialTracker
from urnet_ros.stream.spatial_options import SpatialOptions
from urnet_ros.utils.parallel import batches, prefetch

_MAX_GAP = 3 * SECOND // 2

logger = logging.getLogger(__name__)


class CameraStream:
    """Labels one camera's frames, and holds all that is remembered between them.

    It starts afresh when time goes back, after a gap, and when the resolution changes.
    Feed it from one thread.

    Args:
        model: A model's name or file, or a `Segmenter` to share with other streams.
        guide: The accurate model that corrects this one. Empty is the one that the model's file
            names, and "none" labels each frame by itself, as `Segmenter` does.
        rotation: Degrees clockwise that turn the camera's image upright: 0, 90, 180 or 270.
        live: Never wait for the guide or for a compilation. Results then depend on timing.
        calibration: The colour camera's, for the outputs that are in metres.
        threshold: As for `Segmenter`; by default a shared one's own.
        overlay_opacity: The weight of the class colours in `Scene.overlay`.
        mask_classes: The classes in `Scene.mask`.
        options: Those of `Segmenter`, and the fields of `SpatialOptions`.
    """

    def __init__(
        self,
        model: str | Path | Segmenter = DEFAULT_MODEL,
        *,
        guide: str | Path | None = "",
        rotation: int = 0,
        live: bool = False,
        calibration: Calibration | None = None,
        threshold: float | None = None,
        overlay_opacity: float = OVERLAY_OPACITY,
        mask_classes: Sequence[str] = DEFAULT_MASK_CLASSES,
        **options: Any,
    ) -> None:
        spatial = {x.name: options.pop(x.name) for x in fields(SpatialOptions) if x.name in options}
        if isinstance(model, str | Path):
            model = Segmenter(model, **options)
        elif options:
            raise ValueError(f"a shared Segmenter has its own {', '.join(options)}")
        self.segmenter, self.label_set = model, model.label_set
        self.calibration, self.overlay_opacity = calibration, overlay_opacity
        self.threshold = validate_threshold(model.threshold if threshold is None else threshold)
        self.spatial = SpatialTracker(self.label_set, SpatialOptions(**spatial), rotation)
        self.mask_ids = self.label_set.mask_ids(mask_classes)
        name = str(guide or "").strip() or model.guide or NO_GUIDE
        self.guide = None if name.lower() == NO_GUIDE else Guide(name, model, live)
        self._live, self._network_thread = live, ThreadPoolExecutor(1, "network")
        self.rotation = StreamOptions(rotation=rotation).rotation
        self._checks = OrientationCheck(model, self.rotation, live), CorrespondenceCheck()
        self._to_inspect: Frame | None = None
        self._logged: set[str] = set()
        self.reset()

    @property
    def classes(self) -> list[str]:
        """The class names; a label is an index into them."""
        return list(self.label_set.names)

    @property
    def description(self) -> str:
        """The model, its guide and what runs them, in one line."""
        segmenter, last = self.segmenter, self._last
        size = (
            segmenter.input_size_for(self._upright(last.rgb.shape), not self._live)
            if last
            else None
        )
        model = segmenter.describe(size)
        return f"{model}, guided by {self.guide.description}" if self.guide else model

    def reset(self) -> None:
        """Forget all earlier frames."""
        self.frames = 0  # labelled since the last reset
        self._last: Frame | None = None
        self.spatial.reset()
        self._guided = self.guide and GuidedLabelling(self.guide)

    def warm_up(self, size: Size) -> None:
        """Load and compile now all that frames of this (height, width) need in `label`."""
        size = self._upright(size)
        self.segmenter.compile_for(size, self.segmenter.batch_size)
        if self.guide:
            self.guide.warm_up(size)

    def close(self) -> None:
        """Free the guide and end the threads."""
        self._network_thread.shutdown(wait=False)
        if self.guide:
            self.guide.close()

    def __call__(
        self,
        rgb: np.ndarray,
        depth: np.ndarray | None = None,
        stamp: float | None = None,
        calibration: Calibration | None = None,
    ) -> Scene:
        """Check and label arrays such as `Segmenter` takes. `stamp` is in seconds; None is now."""
        validate_arrays(rgb, depth)
        has_depth = depth is not None
        depth = np.zeros(rgb.shape[:2], np.uint16) if depth is None else depth.copy()
        # Copies, because a scene reads its frame later, when the caller may have reused the arrays.
        frame = check(rgb.copy(), depth, CameraSetup(calibration or self.calibration))
        nanoseconds = time.monotonic_ns() if stamp is None else round(stamp * SECOND)
        frame = replace(frame, stamp=nanoseconds)
        scene = self.label_one(frame)
        self.inspect()
        is_expected = not has_depth and frame.warning and frame.warning.title == MOSTLY_HOLES
        self._log([] if is_expected else [frame.warning])
        return scene

    def label(self, frames: Iterable[Frame]) -> Iterator[Scene]:
        """Label and inspect a recording's frames, which `check` has passed.

        The network runs ahead on a thread of its own, in batches.
        """

        def infer(batch: list[Frame]) -> Iterable[tuple[Frame, Frame, Any]]:
            prepared = [self.prepared(frame) for frame in batch]
            return zip(batch, prepared, self._infer(prepared), strict=True)

        inferred = prefetch(map(infer, batches(frames, self.segmenter.batch_size)), ahead=2)
        for frame, prepared, result in chain.from_iterable(inferred):
            size = self.segmenter.input_size_for(prepared.rgb.shape)
            yield self._advance(frame, prepared, size, lambda done=result: done)  # type: ignore[misc]
            self.inspect()
            self._log([])

    def label_one(self, frame: Frame) -> Scene:
        """Label the next frame, which `check` has passed."""
        prepared = self.prepared(frame)
        size = self.segmenter.input_size_for(prepared.rgb.shape, wait=not self._live)
        infer: Callable[[], list] = partial(self._infer, [prepared], size)
        if self.guide:  # Optical flow runs on this thread meanwhile.
            infer = self._network_thread.submit(infer).result
        return self._advance(frame, prepared, size, lambda: infer()[0])

    def inspect(self) -> None:
        """Look in the last frame for faults that only several show. This can take milliseconds."""
        if self._to_inspect:
            for stream_check in self._checks:
                stream_check.add(self._to_inspect)

    @property
    def warnings(self) -> list[Diagnostic]:
        """Why the labels are poorer than they could be."""
        parts = *self._checks, self.guide, self.spatial
        return [warning for part in parts if part and (warning := part.warning)]

    def prepared(self, frame: Frame) -> Frame:
        """A frame as the networks need it: upright, and brightened if it is dim."""
        rgb, depth = rotated(frame.rgb, self.rotation), rotated(frame.depth, self.rotation)
        if frame.exposure.gain > 1:
            rgb = cv2.convertScaleAbs(rgb, alpha=frame.exposure.gain)
        return Frame(rgb, depth, stamp=frame.stamp)

    def scene(self, frame: Frame, result: Segmentation) -> Scene:
        """Make a frame's scene from the labels of its `prepared` form."""
        labels, confidence = (
            rotated(x, -self.rotation) for x in (result.labels, result.confidence)
        )
        if frame.exposure.blind is not None:
            blind = frame.exposure.blind * np.uint8(UNLABELLED)
            blind = cv2.resize(blind, labels.shape[::-1], interpolation=cv2.INTER_NEAREST)
            labels, confidence = labels | blind, confidence & ~blind
        result = Segmentation(labels, confidence).thresholded(self.threshold)
        return Scene(
            frame, result, self.label_set, self.overlay_opacity, self.mask_ids, self.spatial
        )

    def _infer(self, frames: list[Frame], size: Size | None = None) -> list:
        """Run the network, which remembers nothing. With a guide, stop at the logits."""
        rgbs, depths = [frame.rgb for frame in frames], [frame.depth for frame in frames]
        if self.guide:
            return self.segmenter.predict(rgbs, depths, size)
        return self.segmenter.batch(rgbs, depths, threshold=0.0, size=size)

    def _advance(
        self, frame: Frame, prepared: Frame, size: Size, inferred: Callable[[], Any]
    ) -> Scene:
        last = self._last
        if last and not (
            0 <= frame.stamp - last.stamp <= _MAX_GAP and frame.rgb.shape == last.rgb.shape
        ):
            self.reset()
        self._last, self.frames = frame, self.frames + 1
        self._to_inspect = prepared if frame.exposure.blind is None else None
        return self.scene(
            frame, self._guided(prepared, size, inferred) if self._guided else inferred()
        )

    def _upright(self, shape: Sequence[int]) -> Size:
        return (shape[1], shape[0]) if self.rotation % 180 else (shape[0], shape[1])

    def _log(self, others: list[Diagnostic | None]) -> None:
        """Log each kind of warning once. The node has /diagnostics for them instead."""
        for warning in [*others, *self.warnings]:
            if warning and warning.title not in self._logged:
                self._logged.add(warning.title)
                logger.warning("warning: %s", warning)
