"""The node's parameters: their defaults, their meaning and the values they allow.

The launch file reads this on the system's Python, so it must not import OpenCV or torch.
"""

from dataclasses import dataclass, fields

from urnet_ros.camera.camera_options import CameraOptions
from urnet_ros.labels.label_set import DEFAULT_MASK_CLASSES, OVERLAY_OPACITY
from urnet_ros.runtime.model_options import AUTO, StreamOptions
from urnet_ros.stream.spatial_options import SpatialOptions
from urnet_ros.utils.options import option


@dataclass(frozen=True)
class NodeSettings(SpatialOptions, CameraOptions, StreamOptions):
    """One field for each parameter."""

    color_transport: str = option(
        "raw", "Transport of the colour topic.", choices=("raw", "compressed", "zstd"), live=True
    )
    depth_transport: str = option(
        "raw",
        "Transport of the depth topic.",
        choices=("raw", "compressedDepth", "compressed", "zstd"),
        live=True,
    )
    reliability: str = option(
        AUTO,
        "QoS of the inputs; auto follows their publishers.",
        choices=(AUTO, "reliable", "best_effort"),
    )
    autostart: bool = option(True, "Configure and activate without a lifecycle manager.")
    max_rate: float = option(
        0.0, "Most frames labelled each second; 0 is no limit.", limits=(0.0, 1000.0), live=True
    )
    overlay_opacity: float = option(
        OVERLAY_OPACITY, "Weight of the class colours in ~/overlay.", limits=(0.0, 1.0), live=True
    )
    confidence_threshold: float = option(
        0.0, "Pixels with less confidence get the label 255.", limits=(0.0, 1.0), live=True
    )
    mask_classes: tuple[str, ...] = option(
        DEFAULT_MASK_CLASSES, "The classes in ~/mask.", live=True
    )

    def check_live_change(self, new: "NodeSettings") -> None:
        """Refuse a change that needs the model to be loaded again."""
        for name, setting in PARAMETERS.items():
            if getattr(new, name) != getattr(self, name) and not setting.metadata.get("live"):
                raise ValueError(f"{name} changes only while the node is unconfigured")


PARAMETERS = {setting.name: setting for setting in fields(NodeSettings)}
