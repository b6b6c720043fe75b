"""The pixels that are floor by their label and by their height."""

import cv2
import numpy as np

from urnet_ros.camera.depth import MILLIMETRES_PER_METRE
from urnet_ros.stream.samples import calibration_of, class_mask
from urnet_ros.stream.terrain import MIN_DROP, Terrain

_BAND = 40_000  # pixels at a time, so that the planes stay in the processor's cache


def drivable_mask(labels: np.ndarray, terrain: Terrain) -> np.ndarray:
    """Give 255 on the floor that lies on the ground, and not beyond a step or a drop."""
    samples, ground = terrain.samples, terrain.ground
    if not ground:
        return np.zeros(labels.shape, np.uint8)
    # The floor's label spills a little way up whatever stands on it.
    margin = np.ones((samples.step // 3 * 2 + 1,) * 2, np.uint8)
    mask: np.ndarray = cv2.erode(class_mask(labels, samples.label_set.floor_ids), margin)
    if (cut_off := terrain.cut_off()) is not None:
        mask &= cv2.resize(cut_off - 1, mask.shape[::-1], interpolation=cv2.INTER_NEAREST)

    depth, rise = samples.frame.depth, terrain.options.obstacle_height
    unit = 1 if depth.dtype.kind == "f" else MILLIMETRES_PER_METRE
    down_x, down_y, down_z = (np.float32(-value / unit) for value in ground.up)
    ray_x, ray_y = calibration_of(samples.frame).rays()
    least, most = max(ground.height - rise, 1e-3), ground.height + max(rise, MIN_DROP)
    left, top, width, height = cv2.boundingRect(mask)
    rows = max(1, _BAND // max(width, 1))
    for start in range(top, top + height, rows):
        band = np.s_[start : min(start + rows, top + height), left : left + width]
        slope = _compact(ray_x[band]) * down_x + (_compact(ray_y[band]) * down_y + down_z)
        if unit == 1:  # or a negative depth above the horizon would pass for ground
            np.maximum(slope, 0, out=slope)
        with np.errstate(invalid="ignore", over="ignore"):  # float depth may be infinite
            below = np.multiply(slope, depth[band], out=slope)
        mask[band] *= (below >= least) & (below <= most)
    return mask


def _compact(rays: np.ndarray) -> np.ndarray:
    """Give one row or column of rays that only repeat it, as a pinhole camera's do."""
    return rays[tuple(slice(None) if stride else slice(1) for stride in rays.strides)]
