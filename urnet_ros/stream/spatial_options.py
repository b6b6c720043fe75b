"""Options of the ground and the objects. The launch file reads this: no OpenCV, no torch."""

from dataclasses import dataclass

from urnet_ros.utils.options import Options, option


@dataclass(frozen=True)
class SpatialOptions(Options):
    obstacle_height: float = option(
        0.03,
        "Metres above the ground from which nothing is drivable.",
        limits=(0.005, 1.0),
        live=True,
    )
