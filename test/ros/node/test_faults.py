"""Faults that users of similar nodes have reported, each as the node must explain it."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import qos_profile_sensor_data
from rig import camera_info, color, depth, header, image
from scenarios import PERIOD
from sensor_msgs.msg import CameraInfo, CompressedImage

from urnet_ros.camera.pairing import SECOND, stamp_of
from urnet_ros.data.images import encode_image
from urnet_ros.ros.messages import to_message


def test_missing_depth_names_the_topic_and_the_alignment_switch(start):
    rig = start()
    rig.publisher("color/image")
    send = rig.stream(lambda n, stamp: (color(n, stamp), None))
    status = rig.says(f"nothing publishes the depth topic {rig.namespace}/depth/image", send)
    assert "align_depth.enable:=true" in status.message
    assert status.level == DiagnosticStatus.ERROR


def test_a_missing_topic_lists_those_that_exist_and_a_wrong_type_is_named(start):
    rig = start(remap=["depth/image:=depth/camera_info_too"])
    rig.publisher("color/image_rect_raw", heard=False)
    rig.publisher("depth/camera_info_too", CameraInfo, heard=False)
    status = rig.says(f"{rig.namespace}/color/image_rect_raw")
    assert (
        f"No publisher: nothing publishes the color topic {rig.namespace}/color/" in status.message
    )
    assert f"{rig.namespace}/urnet/labels" not in status.message
    rig.says("carries sensor_msgs/msg/CameraInfo; expected sensor_msgs/msg/Image")


def test_a_qos_mismatch_and_a_silent_publisher_are_told_apart(start):
    rig = start(reliability="reliable")
    rig.publisher("color/image", qos=qos_profile_sensor_data, heard=False)
    rig.publisher("depth/image")
    rig.says(f"QoS mismatch: the color topic {rig.namespace}/color/image")
    rig.says(f"No frames: the depth topic {rig.namespace}/depth/image")


def test_jpeg_depth_is_refused(start):
    rig = start(depth_transport="compressed")
    rig.publisher("color/image")
    rig.publishers["depth/image"] = rig.publisher("depth/image/compressed", CompressedImage)
    data = np.frombuffer(encode_image(np.full((48, 64), 255, np.uint8), ".jpg"), np.uint8)
    fields = {"format": "16UC1; jpeg compressed", "data": data}
    send = rig.stream(
        lambda n, t: (color(n, t), to_message(CompressedImage, {"header": header(t), **fields}))
    )
    assert "compressedDepth" in rig.says("JPEG", send).message


def test_bad_frames_are_dropped_with_their_cause_said_once(start):
    rig = start()
    labels = rig.listen("labels")
    rig.camera()
    millimetres = np.full((48, 64), 2000, np.float32)
    for words, make in {
        "the depth image has the encoding 'rgb8'": lambda n, t: (color(n, t), color(n, t)),
        "colour is 640x480, depth 848x480": lambda n, t: (
            color(n, t, (480, 640)),
            depth(n, t, (480, 848)),
        ),
        "looks like millimetres": lambda n, t: (color(n, t), image(millimetres, "32FC1", t)),
    }.items():
        send = rig.stream(make)
        rig.says(words, send)
        assert rig.log.count(words) == 1
    assert not labels
    assert rig.set("depth_scale", 0.001).successful
    rig.until(lambda: labels, send)
    assert rig.until(lambda: rig.figures.get("valid_depth_share")) == "1.00"


def test_calibration_is_asked_for_and_tells_unaligned_depth_of_the_same_size(start):
    rig = start()
    points = rig.listen("points")
    rig.camera()
    send = rig.stream()
    rig.says("No calibration: ~/points must wait for", send)
    rig.publisher("color/camera_info", CameraInfo).publish(camera_info(focal=61.3))
    rig.until(lambda: points, send)
    rig.publisher("depth/camera_info", CameraInfo).publish(camera_info(focal=39.0))
    assert "calibrations differ" in rig.says("Unaligned depth", send).message


def test_a_gazebo_sensors_own_frame_is_named_once_points_are_wanted(start):
    rig, name = start(), "robot/base_link/rgbd"
    rig.listen("points")
    rig.camera()
    rig.publisher("color/camera_info", CameraInfo).publish(camera_info())
    rgb, millimetres = np.full((48, 64, 3), 99, np.uint8), np.full((48, 64), 1500, np.uint16)
    send = rig.stream(
        lambda _, t: (image(rgb, "rgb8", t, name), image(millimetres, "16UC1", t, name))
    )
    assert "<optical_frame_id>" in rig.says("Frame is not optical", send).message


def test_a_covered_camera_is_unlabelled_until_it_sees_again(start):
    rig = start(model="checks_exposure")
    labels = rig.listen("labels")
    rig.camera()
    rgb = np.zeros((48, 64, 3), np.uint8)
    send = rig.stream(lambda n, t: (image(rgb, "rgb8", t), depth(n, t)))
    assert rig.says("Camera cannot see", send).level == DiagnosticStatus.ERROR
    assert set(rig.until(lambda: labels, send)[-1].data) == {255}
    rgb[:24], rgb[24:] = 60, 200
    rig.until(lambda: "Recovered" in rig.log, send)
    assert 255 not in labels[-1].data


def test_stuck_stamps_and_lost_frames_are_reported(start):
    rig = start()
    rig.camera()
    rig.says("Stamps do not advance", rig.stream(lambda n, _: (color(n, 0), depth(n, 0))))

    def lossy(number, _):
        stamp = (number + number // 2 * 2 + 1) * PERIOD
        return color(number, stamp), depth(number, stamp)

    rig.says("Frames lost in transport", rig.stream(lossy))


def test_an_offset_is_measured_and_its_correction_restores_true_pairs(start):
    rig = start()
    labels, confidence = rig.listen("labels"), rig.listen("confidence")
    rig.camera()
    send = rig.stream(lambda n, t: (color(n, t), depth(n, t + SECOND // 20)), period=SECOND // 15)
    assert "depth_stamp_offset:=0.050" in rig.says("depth is stamped 50 ms later", send).message
    assert rig.set("depth_stamp_offset", 0.05).successful
    for _ in range(2):  # The first few may have been paired before the correction.
        labels.clear()
        confidence.clear()
        rig.until(lambda: len(labels) > 5 and len(confidence) > 5, send)
    rig.until(lambda: "Recovered" in rig.log, send)
    of_color, of_depth = ({stamp_of(m): m.data[0] for m in got} for got in (labels, confidence))
    assert {of_color[t] - of_depth[t] for t in of_color.keys() & of_depth.keys()} == {0}


def test_a_healthy_node_gives_its_figures(start):
    rig = start()
    labels = rig.listen("labels")
    rig.camera()
    rig.until(lambda: labels and rig.figures.get("delay_ms"), rig.stream())
    for key in ("color_rate_hz", "depth_rate_hz", "output_rate_hz", "labelled"):
        assert float(rig.figures[key]) > 0
    assert float(rig.figures["valid_depth_share"]) == pytest.approx(1)
