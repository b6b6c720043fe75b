"""Stands in for realsense2_camera: publishes the sample frame, aligned only if asked to."""

import os
import sys

import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

from urnet_ros.camera.encode import image_fields
from urnet_ros.data.demo_frame import demo_frame
from urnet_ros.ros.messages import to_message

rclpy.init()
node = rclpy.create_node("camera", namespace="camera")
frame = demo_frame()
rgb, depth = frame.rgb, frame.depth
depth_topic = (
    "aligned_depth_to_color/image_raw" if "align=true" in sys.argv else "depth/image_rect_raw"
)
streams = {
    node.create_publisher(Image, f"~/{topic}", 5): to_message(Image, image_fields(pixels, encoding))
    for topic, pixels, encoding in (("color/image_raw", rgb, "rgb8"), (depth_topic, depth, "16UC1"))
}


def publish():
    stamp = node.get_clock().now().to_msg()
    for publisher, image in streams.items():
        image.header.stamp = stamp
        publisher.publish(image)


node.create_timer(0.2, publish)
print(f"driver up: {sys.argv[1:3]} {os.environ.get('FASTRTPS_DEFAULT_PROFILES_FILE')}", flush=True)
try:
    rclpy.spin(node)
except (KeyboardInterrupt, ExternalShutdownException):
    os._exit(0)
