"""A labelled frame, and the pictures, clouds, objects and summary that can be made from it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.depth import to_metres
from urnet_ros.camera.frame import Frame
from urnet_ros.labels.drawing import blend, colorize
from urnet_ros.labels.label_set import OVERLAY_OPACITY, UNLABELLED, LabelSet
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.stream.ground import Ground
from urnet_ros.stream.samples import POINT, calibration_of, class_mask
from urnet_ros.stream.spatial import SpatialFrame, SpatialTracker
from urnet_ros.stream.spatial_options import SpatialOptions
from urnet_ros.stream.tracks import TrackedObject

_BAND = 24_000  # points made at a time, so that the planes stay in the processor's cache


class ClassSummary(NamedTuple):
    """A class's share of the image, its nearest depth and the mean of its points, in metres."""

    id: int
    share: float
    nearest: float
    centroid: tuple[float, float, float]


@dataclass(frozen=True)
class Scene:
    """One labelled frame. Nothing is computed until it is asked for."""

    frame: Frame
    segmentation: Segmentation
    label_set: LabelSet
    overlay_opacity: float = OVERLAY_OPACITY
    mask_ids: tuple[int, ...] = ()
    spatial: SpatialTracker | None = None  # None: the frame stands alone
    _in_metres: SpatialFrame = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        spatial = self.spatial or SpatialTracker(self.label_set, SpatialOptions())
        object.__setattr__(self, "_in_metres", spatial.add(self.frame, self.segmentation))

    @property
    def labels(self) -> np.ndarray:
        """Each pixel's class id; 255 is unlabelled."""
        return self.segmentation.labels

    @property
    def confidence(self) -> np.ndarray:
        """The probability of each pixel's class, from 0 to 255."""
        return self.segmentation.confidence

    @property
    def calibration(self) -> Calibration:
        """The colour camera's calibration, at this frame's size."""
        return calibration_of(self.frame)

    @cached_property
    def color_labels(self) -> np.ndarray:
        """Each pixel in the exact colour of its class."""
        return colorize(self.labels, self.label_set)

    def overlay(self) -> np.ndarray:
        """Blend the classes' colours into the camera's image."""
        return blend(self.frame.rgb, self.color_labels, self.overlay_opacity)

    def mask(self) -> np.ndarray:
        """Give 255 on the chosen classes and 0 elsewhere."""
        return class_mask(self.labels, self.mask_ids)

    def ground(self) -> Ground | None:
        """Give the plane that the robot stands on, or None until floor has been seen."""
        return self._in_metres.ground()

    def drivable(self) -> np.ndarray:
        """Give 255 on what is floor by its label and by its height, and 0 elsewhere."""
        return self._in_metres.drivable()

    def obstacles(self) -> np.ndarray:
        """Give a thin list of `POINT`: what stands on the ground, and the raised edges of drops."""
        return self._in_metres.terrain.obstacles()

    def free_space(self) -> np.ndarray:
        """Give a `POINT` on the ground in each direction, up to which no obstacle was seen."""
        return self._in_metres.terrain.free_space()

    def objects(self) -> list[TrackedObject]:
        """Give each person, chair and other thing, in the order of their ids."""
        return list(self._in_metres.objects())

    def points(self) -> np.ndarray:
        """Give one `POINT` for each pixel, HxW, with NaN coordinates in the holes."""
        height, width = self.frame.depth.shape
        ray_x, ray_y = self.calibration.rays()
        words = np.empty((height, width, POINT.itemsize // 4), np.float32)
        rows, result = max(1, _BAND // width), self.segmentation
        for top in range(0, height, rows):
            band = slice(top, top + rows)
            z = self._metres[band].copy()
            z[z == 0] = np.nan
            color = cv2.cvtColor(self.frame.rgb[band], cv2.COLOR_RGB2BGRA).view(np.uint32)[..., 0]
            color &= 0xFFFFFF  # with alpha set, bright reds would read as NaN
            zero = np.zeros(z.shape, np.uint8)
            label = cv2.merge([result.labels[band], result.confidence[band], zero, zero])
            planes = [
                z * ray_x[band],
                z * ray_y[band],
                z,
                color.view("f4"),
                label.view("f4")[..., 0],
            ]
            cv2.merge(planes, words[band])
        return words.view(POINT)[..., 0]

    def summary(self) -> list[ClassSummary]:
        """Sum up each class that is present, over runs of equal labels along the rows."""
        labels, z = self.labels, self._metres
        is_start = np.ones(labels.shape, bool)
        np.not_equal(labels[:, 1:], labels[:, :-1], out=is_start[:, 1:])
        starts = np.flatnonzero(is_start)
        ids = labels.ravel()[starts]

        def by_run(plane: np.ndarray) -> np.ndarray:
            return np.add.reduceat(plane.ravel(), starts)

        def by_class(runs: np.ndarray) -> np.ndarray:
            return np.bincount(ids, runs, UNLABELLED + 1)

        pixels = by_class(np.diff(starts, append=labels.size))
        scratch = np.empty_like(z)  # shared, since fresh pages cost more than the sums do
        centroids = np.full((UNLABELLED + 1, 3), np.nan)
        if self.frame.calibration is not None:
            rays = self.calibration.rays()
            sums = [*(by_run(np.multiply(z, ray, out=scratch)) for ray in rays), by_run(z)]
            readings = by_class(by_run(np.greater(z, 0, out=scratch)))[:, None]
            totals = np.stack([by_class(runs) for runs in sums], axis=1)
            np.divide(totals, readings, out=centroids, where=readings > 0)
        nearest = self._in_metres.nearest().tolist()
        return [
            ClassSummary(i, pixels[i] / labels.size, nearest[i], tuple(centroids[i].tolist()))
            for i in np.flatnonzero(pixels[:UNLABELLED]).tolist()
        ]

    @cached_property
    def _metres(self) -> np.ndarray:
        return to_metres(self.frame.depth)
