"""The `segment_node` executable."""

import sys

import urnet_ros
from urnet_ros.ros.installation import require_ros


def main() -> None:
    """Run the node, or say in one line that ROS is missing."""
    try:
        require_ros()
    except OSError as error:
        sys.exit(str(error))
    from urnet_ros.ros.node.spin import run

    # A lambda, so that torch is imported only once the node is there to report on it.
    sys.exit(run(lambda **options: urnet_ros.CameraStream(**options)))


if __name__ == "__main__":
    main()
