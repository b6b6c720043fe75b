"""Ask the ROS graph whether a camera's driver is up."""

import os
import posixpath
import time

import rclpy
from rclpy.signals import SignalHandlerOptions

from urnet_ros.ros.cameras import Camera

_DISCOVERY_TIME = 2.0  # seconds; DDS has no way to say that it has found everything


def camera_is_running(camera: Camera) -> bool:
    """Look for its colour topic, or for a node named as its prefix that waits for a device."""
    color = camera.topics()["color/image"]
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"_urnet_launch_{os.getpid()}", context=context)
    deadline = time.monotonic() + _DISCOVERY_TIME
    try:
        while time.monotonic() < deadline:
            names = (posixpath.join(ns, name) for name, ns in node.get_node_names_and_namespaces())
            if camera.prefix in names or node.count_publishers(color):
                return True
            time.sleep(0.05)
        return False
    finally:
        node.destroy_node()
        context.shutdown()
