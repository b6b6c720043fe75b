"""Ask the ROS graph whether a camera's driver is up."""

import os
import posixpath

import rclpy
from rclpy.signals import SignalHandlerOptions

from urnet_ros.ros.launching.presets import Preset

# DDS never says that it has found everything, and Fast DDS announces a process only every 3 s.
DISCOVERY_TIME = 5.0


class DriverProbe:
    """Joins the graph at once, and DDS explores it in the background. Ask after DISCOVERY_TIME."""

    def __init__(self) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        name = f"_urnet_launch_{os.getpid()}_{id(self):x}"
        self._node = rclpy.create_node(name, context=self._context, enable_rosout=False)

    def has_found(self, camera: Preset) -> bool:
        """Look for the colour topic, or for a driver that still waits for its device."""
        found = self._node.get_node_names_and_namespaces()
        nodes = [posixpath.join(namespace, name) for name, namespace in found]
        color = camera.topics()["color/image"]
        return camera.prefix in nodes or self._node.count_publishers(color) > 0

    def close(self) -> None:
        """Leave the graph."""
        self._node.destroy_node()
        self._context.shutdown()
