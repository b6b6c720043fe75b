"""Corrections for a camera's streams, which the node and the offline tools both accept."""

from dataclasses import dataclass
from typing import Any

from urnet_ros.camera.pairing import MAX_GAP, SECOND
from urnet_ros.utils.options import Options, option

STAMP_GAP: dict[str, Any] = {
    "description": "Most seconds between a pair's stamps; half a frame is never exceeded.",
    "limits": (0.0, 3600.0),
}


@dataclass(frozen=True)
class CameraOptions(Options):
    depth_scale: float = option(
        0.0,
        "Metres per depth unit: 0.001 for millimetres, 0.0002 for TUM. 0 goes by the encoding.",
        limits=(0.0, 1000.0),
        live=True,
    )
    max_stamp_gap: float = option(MAX_GAP / SECOND, **STAMP_GAP, live=True)
    depth_stamp_offset: float = option(
        0.0, "Seconds by which depth is stamped later than colour.", limits=(-4e9, 4e9), live=True
    )
    camera_matrix: str = option(
        "auto",
        "The matrix of camera_info to use: K for raw images, P for rectified ones. "
        "auto takes P if the colour topic's name has the word rect.",
        choices=("auto", "K", "P"),
        live=True,
    )

    def is_rectified(self, color_topic: str) -> bool:
        """Whether the camera's images are described by P."""
        if self.camera_matrix == "auto":
            return "rect" in color_topic.replace("_", "/").split("/")
        return self.camera_matrix == "P"
