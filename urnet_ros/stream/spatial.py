"""What a stream remembers in metres: the ground, and the objects' tracks."""

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.stream.spatial_options import SpatialOptions


class SpatialTracker:
    def __init__(self, label_set: LabelSet, options: SpatialOptions) -> None:
        self.label_set, self.options = label_set, options

    def reset(self) -> None:
        """Forget all earlier frames."""

    def diagnostics(self) -> dict[str, str]:
        """Values for /diagnostics. For any thread."""
        return {}
