"""The `segment_node` executable."""

import argparse
import re
import sys
from itertools import chain, takewhile
from typing import TYPE_CHECKING, Any

import urnet_ros
from urnet_ros.ros.installation import require_ros
from urnet_ros.ros.node.settings import PARAMETERS
from urnet_ros.runtime.model_options import ModelOptions

if TYPE_CHECKING:
    from urnet_ros.stream.camera_stream import CameraStream

_NAME = r"/?[a-zA-Z_]\w*(/[a-zA-Z_]\w*)*"
_CAMERA = rf"(/|{_NAME})( {_NAME}={_NAME})*"


def main() -> None:
    """Run the node, or say in one line that ROS is missing."""
    own_arguments = list(takewhile(lambda argument: argument != "--ros-args", sys.argv[1:]))
    parameters = (f"  {x.name}: {x.metadata['description']}" for x in PARAMETERS.values())
    parser = argparse.ArgumentParser(
        "segment_node",
        "segment_node [--ros-args -p NAME:=VALUE -r color/image:=TOPIC -r depth/image:=TOPIC]",
        "Label each pixel of an RGB-D camera's frames.",
        "\n".join(["parameters:", *parameters]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=urnet_ros.__version__)
    parser.add_argument(
        "--camera",
        action="append",
        nargs="+",
        metavar=("NAMESPACE", "INPUT=TOPIC"),
        help="Repeat it to run one node for each camera, on one shared model.",
    )
    cameras = parser.parse_known_args(own_arguments)[0].camera or []
    for camera in cameras:
        if not re.fullmatch(_CAMERA, " ".join(camera)):
            parser.error(f"--camera {' '.join(camera)}: expected a ROS namespace, then INPUT=TOPIC")
    try:
        require_ros()
    except OSError as error:
        sys.exit(str(error))
    from urnet_ros.ros.node.spin import run

    sys.exit(run(_open_stream, list(map(_ros_arguments, cameras))))


def _ros_arguments(camera: list[str]) -> list[str]:
    """One node's own remappings. ROS would take `:=` in ours for a rule of the whole process."""
    namespace, *topics = camera
    rules = [f"__ns:=/{namespace.lstrip('/')}", *(x.replace("=", ":=", 1) for x in topics)]
    return ["--ros-args", *chain.from_iterable(("-r", rule) for rule in rules)]


def _open_stream(live: bool, guide: str, rotation: int, **options: Any) -> "CameraStream":
    """Import only now, when the node is there to report a failure."""
    segmenter = urnet_ros.Segmenter.shared(ModelOptions(**options))
    return urnet_ros.CameraStream(segmenter, live=live, guide=guide, rotation=rotation)


if __name__ == "__main__":
    main()
