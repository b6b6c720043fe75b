"""The `segment_node` executable."""

import argparse
import sys
from itertools import takewhile

import urnet_ros
from urnet_ros.ros.installation import require_ros
from urnet_ros.ros.node.settings import PARAMETERS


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
    parser.parse_known_args(own_arguments)
    try:
        require_ros()
    except OSError as error:
        sys.exit(str(error))
    from urnet_ros.ros.node.spin import run

    # A lambda, so that torch is imported only once the node is there to report on it.
    sys.exit(run(lambda **options: urnet_ros.CameraStream(**options)))


if __name__ == "__main__":
    main()
