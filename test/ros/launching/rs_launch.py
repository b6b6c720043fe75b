"""Stands in for the launch file of realsense2_camera, with its arguments and their defaults."""

import sys
from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

DEFAULTS = {
    "camera_namespace": "camera",
    "camera_name": "camera",
    "align_depth.enable": "false",
    "serial_no": "any",
}


def generate_launch_description():
    given = {name: LaunchConfiguration(name) for name in DEFAULTS}
    driver = Node(
        executable=sys.executable,
        exec_name="driver",
        namespace=given["camera_namespace"],
        name=given["camera_name"],
        arguments=[
            str(Path(__file__).resolve().with_name("fake_realsense.py")),
            ["align=", given["align_depth.enable"]],
            ["serial=", given["serial_no"]],
        ],
        output="screen",
    )
    declarations = [DeclareLaunchArgument(name, default_value=v) for name, v in DEFAULTS.items()]
    return LaunchDescription([*declarations, driver])
