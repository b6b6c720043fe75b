"""Labels and depth as RGB pictures."""

import cv2
import numpy as np

from urnet_ros.camera.depth import to_metres
from urnet_ros.labels.label_set import OVERLAY_OPACITY, LabelSet


def colorize(labels: np.ndarray, label_set: LabelSet) -> np.ndarray:
    """Draw each pixel in the exact colour of its class."""
    # Looking up one word for each pixel is twice as fast as three bytes.
    words = cv2.cvtColor(label_set.palette[None], cv2.COLOR_RGB2RGBA).view(np.int32)
    return cv2.cvtColor(cv2.LUT(labels, words)[..., None].view(np.uint8), cv2.COLOR_RGBA2RGB)


def blend(rgb: np.ndarray, colors: np.ndarray, opacity: float = OVERLAY_OPACITY) -> np.ndarray:
    """Lay the classes' colours over the camera's image."""
    return cv2.addWeighted(colors, opacity, rgb, 1 - opacity, 0)


def depth_range(depth: np.ndarray) -> tuple[float, float]:
    """The nearest and farthest metres, without the outermost hundredths."""
    metres = to_metres(depth)
    readings = metres[metres > 0]
    near, far = np.percentile(readings, (1, 99)) if readings.size else (0, 0)
    return float(near), float(far)


def colorize_depth(depth: np.ndarray) -> np.ndarray:
    """Draw near as yellow, far as violet and holes as black."""
    metres, (near, far) = to_metres(depth), depth_range(depth)
    shades = (255 * np.clip((far - metres) / max(far - near, 1e-6), 0, 1)).astype(np.uint8)
    return cv2.applyColorMap(shades, cv2.COLORMAP_VIRIDIS)[..., ::-1] * (metres > 0)[..., None]
