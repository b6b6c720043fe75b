"""Options of the ground and the objects. The launch file reads this: no OpenCV, no torch."""

from dataclasses import dataclass

from urnet_ros.utils.options import Options, option


@dataclass(frozen=True)
class SpatialOptions(Options):
    """What counts as an obstacle, and as an object."""

    obstacle_height: float = option(
        0.03,
        "Metres above the ground from which nothing is drivable.",
        limits=(0.005, 1.0),
        live=True,
    )
    robot_height: float = option(
        2.0,
        "Metres above the ground from which nothing is an obstacle.",
        limits=(0.05, 5.0),
        live=True,
    )
    obstacle_range: float = option(
        4.0, "Metres from the camera within which obstacles count.", limits=(0.5, 10.0), live=True
    )
    object_score: float = option(
        0.65, "The score that a new object must reach.", limits=(0.0, 1.0), live=True
    )
