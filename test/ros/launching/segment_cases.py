"""launch_testing cases for segment.launch.py, run by test_segment_launch.py."""

import os
import time
import unittest
from pathlib import Path

import launch_testing
import rclpy
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing.actions import ReadyToTest
from sensor_msgs.msg import Image

from urnet_ros.ros.launching.driver_probe import DISCOVERY_TIME

HERE = Path(__file__).resolve().parent
NAMESPACE = f"/launched_{os.getpid()}"
TIMEOUT = 120
IS_FAST_DDS = "fastrtps" in rclpy.get_rmw_implementation_identifier()
QUICK = {"backend": "torch", "threads": "1", "input_size": "[64, 96]", "max_rate": "5"}


def include(path, **arguments):
    source = PythonLaunchDescriptionSource(str(path))
    return GroupAction([IncludeLaunchDescription(source, launch_arguments=arguments.items())])


@launch_testing.parametrize("starter", ["launch file", "user, before", "user, after"])
def generate_test_description(starter):
    arguments = {"namespace": NAMESPACE, "serial_no": "_007", **QUICK}
    if starter == "user, after":
        arguments["start_camera"] = "false"
    segment = include(HERE.parents[2] / "launch/segment.launch.py", **arguments)
    aligned = {"camera_namespace": f"{NAMESPACE}/camera", "align_depth.enable": "true"}
    driver = include(HERE / "rs_launch.py", **aligned)
    actions = {
        "launch file": [segment],
        "user, before": [driver, once_printed(b"driver up", segment)],
        "user, after": [segment, once_printed(b"Ready", driver)],
    }
    return LaunchDescription([*actions[starter], ReadyToTest()])


def once_printed(text, action):
    def react(event):
        return action if text in event.text else None

    return RegisterEventHandler(OnProcessIO(on_stdout=react, on_stderr=react))


class WhileRunning(unittest.TestCase):
    def test_frames_come_back_labelled(self):
        rclpy.init()
        self.addCleanup(rclpy.shutdown)
        node, labels = rclpy.create_node("listener", namespace=NAMESPACE), []
        self.addCleanup(node.destroy_node)
        node.create_subscription(Image, "urnet/labels", labels.append, 5)
        deadline = time.monotonic() + TIMEOUT
        while not labels and time.monotonic() < deadline:
            rclpy.spin_once(node, timeout_sec=0.1)
        self.assertTrue(labels, "no labels came")
        first = labels[0]
        self.assertEqual((first.encoding, first.height, first.width), ("mono8", 500, 741))

    def test_arguments_reach_the_node(self, proc_output):
        proc_output.assertWaitFor("96x64 on torch", timeout=TIMEOUT)

    def test_no_second_driver_starts(self, proc_output, starter):
        proc_output.assertWaitFor("driver up", timeout=TIMEOUT, stream="stdout")
        if starter == "user, before":
            time.sleep(DISCOVERY_TIME + 3)
        self.assertEqual(sum("driver" in name for name in proc_output.process_names()), 1)


@launch_testing.post_shutdown_test()
class AfterShutdown(unittest.TestCase):
    def test_only_our_driver_gets_our_arguments_and_profile(self, proc_output, starter):
        lines = b"".join(event.text for event in proc_output).decode().splitlines()
        (started,) = [line for line in lines if "driver up" in line]
        is_ours = starter == "launch file"
        self.assertEqual("serial=_007" in started, is_ours)
        self.assertEqual("fastdds_shm" in started, is_ours and IS_FAST_DDS)

    def test_the_node_stopped_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info, process="segment_node")
