"""What a weights file says about its model."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from urnet_ros.labels.label_set import LabelSet

if TYPE_CHECKING:
    from urnet_ros.nets import Network

DEPTH_RANGE = (0.1, 20.0)  # metres; readings beyond it count as its ends


@dataclass(frozen=True)
class Normalisation:
    """How a model wants its input. `mean` and `std` are in the network's channel order.

    Metric depth enters as its logarithm, with holes at 0. Stretched depth is scaled to each
    image's own range, near being dark; it suits data that has no unit.
    """

    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)
    channels: Literal["rgb", "bgr"] = "rgb"
    depth: Literal["metric", "stretched"] = "metric"
    depth_mean: float = 0.9
    depth_std: float = 0.6


STRETCHED = Normalisation(depth="stretched", depth_mean=0.48, depth_std=0.28)


@dataclass(frozen=True)
class ModelInfo:
    """All that is needed to rebuild and feed a network; `options` go to `build`."""

    architecture: str
    input_size: tuple[int, int]
    label_set: LabelSet
    normalisation: Normalisation = Normalisation()
    options: dict[str, Any] = field(default_factory=dict)
    # If not 0, the input takes each frame's aspect ratio, with sides that are multiples of this.
    input_step: int = 0
    guides: dict[str, str] = field(default_factory=dict)  # the guide to run on "cpu" and on "gpu"
    # What the model was made from, each with its terms of use. Empty if that is not recorded.
    sources: dict[str, str] = field(default_factory=dict)

    def build(self) -> "Network":
        """The described network, with random weights."""
        from urnet_ros.nets import build

        return build(self.architecture, len(self.label_set.names), **self.options)
