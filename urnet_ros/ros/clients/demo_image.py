"""One picture of a labelled frame: colour, depth and overlay side by side, over a legend."""

import cv2
import numpy as np

from urnet_ros.camera.frame import Frame
from urnet_ros.labels.drawing import colorize_depth, depth_range
from urnet_ros.labels.label_set import LabelSet

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LINE = 56  # pixels of height for a line of text
_LEGEND_COLUMN = 360
_SMALLEST_SHARE = 0.005  # of the image, for a class to be in the legend


def demo_image(
    frame: Frame, overlay: np.ndarray, labels: np.ndarray, label_set: LabelSet
) -> np.ndarray:
    """Draw the picture, in RGB."""
    depth_title = "depth, {:.1f} to {:.1f} m".format(*depth_range(frame.depth))
    panels = {"colour": frame.rgb, depth_title: colorize_depth(frame.depth), "labels": overlay}
    row = np.hstack(
        [np.vstack([_text(title, image.shape[1]), image]) for title, image in panels.items()]
    )
    return np.vstack([row, _legend(labels, label_set, row.shape[1])])


def _text(text: str, width: int, indent: int = 12) -> np.ndarray:
    line = np.full((_LINE, width, 3), 255, np.uint8)
    return cv2.putText(line, text, (indent, 38), _FONT, 0.9, (0, 0, 0), 2, cv2.LINE_AA)


def _legend(labels: np.ndarray, label_set: LabelSet, width: int) -> np.ndarray:
    """List the classes that show, largest first."""
    count = len(label_set.names)
    shares = np.bincount(labels.ravel(), minlength=count)[:count] / labels.size
    shown = [i for i in np.argsort(-shares) if shares[i] >= _SMALLEST_SHARE]
    columns = max(1, width // _LEGEND_COLUMN)
    legend = np.full((-(-len(shown) // columns) * _LINE, width, 3), 255, np.uint8)
    for place, i in enumerate(shown):
        entry = _text(f"{label_set.names[i]} {shares[i]:.0%}", width // columns, indent=_LINE)
        entry[12:44, 12:44] = label_set.colors[i]
        top, left = place // columns * _LINE, place % columns * entry.shape[1]
        legend[top : top + _LINE, left : left + entry.shape[1]] = entry
    return legend
