"""RGB-D semantic segmentation for ROS 2, with a fused URNet."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from urnet_ros.camera.calibration import Calibration
    from urnet_ros.runtime.segmenter import Segmenter
    from urnet_ros.stream.camera_stream import CameraStream

__version__ = "0.1.0"
__all__ = ["Calibration", "CameraStream", "Segmenter"]
_MODULES = {
    "Calibration": "camera.calibration",
    "CameraStream": "stream.camera_stream",
    "Segmenter": "runtime.segmenter",
}

# A checkout hides the installed package, which alone holds the generated messages: search both.
__path__ = pkgutil.extend_path(__path__, __name__)


def __getattr__(name: str) -> Any:
    """Import a public class on first use, so that importing urnet_ros.msg does not load torch."""
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
