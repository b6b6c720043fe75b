"""Say what is missing where pip had to leave the node out."""

from importlib.util import find_spec


def require_ros() -> None:
    """Raise an OSError unless rclpy and this package's messages can be imported."""
    if not find_spec("rclpy"):
        raise OSError(
            "this needs ROS 2, and rclpy was not found. Source a ROS 2 install, or run "
            'pip install ".[ros]" in the source of urnet_ros, for its ros extra (Linux on x86-64 '
            "only). See docs/install.md."
        )
    if not find_spec("urnet_ros.msg"):
        raise OSError(
            "this needs the messages of urnet_ros, which are not built. With a ROS 2 install, run "
            "colcon build and source the workspace. Without, install make, a C++ compiler "
            'and the Python headers, then pip install ".[ros]" again. See docs/install.md.'
        )
