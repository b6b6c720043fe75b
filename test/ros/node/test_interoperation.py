"""Read the node's topics with the libraries that ROS users have, wherever they are installed."""

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from rig import camera_info, image
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from urnet_ros.labels.label_set import nyu40

PERSON = nyu40().names.index("person")
# The stand-in's labels are the red channel, and its confidence is the depth modulo 256.
LABELS = np.arange(10, 34, dtype=np.uint8).reshape(4, 6)
RGB = np.dstack([LABELS, LABELS + 50, LABELS + 100])
DEPTH = np.arange(1024, 1048, dtype=np.uint16).reshape(4, 6)
DEPTH[0, 0] = 0


def play(rig, condition):
    rig.camera()
    info = rig.publisher("color/camera_info", CameraInfo)
    send = rig.stream(lambda _, stamp: (image(RGB, "rgb8", stamp), image(DEPTH, "16UC1", stamp)))
    rig.until(condition, lambda: (info.publish(camera_info(DEPTH.shape, focal=5.0)), send()))


@pytest.mark.parametrize("qos", [10, qos_profile_sensor_data], ids=["reliable", "best effort"])
def test_message_filters_matches_outputs_to_colour_by_exact_stamp(start, qos):
    filters = pytest.importorskip("message_filters")
    rig, matched = start(), []
    topics = {
        "color/image": Image,
        "urnet/labels": Image,
        "urnet/confidence": Image,
        "urnet/mask": Image,
        "urnet/mask/camera_info": CameraInfo,
        "urnet/points": PointCloud2,
    }
    rig.until(lambda: "Ready" in rig.log)
    inputs = [filters.Subscriber(rig.node, t, name, qos_profile=qos) for name, t in topics.items()]
    filters.TimeSynchronizer(inputs, 30).registerCallback(lambda *all_: matched.append(all_))
    play(rig, lambda: len(matched) >= 3)
    color, *outputs = matched[0]
    assert all(output.header == color.header for output in outputs)
    assert {(output.height, output.width) for output in outputs} == {(4, 6)}


def test_cv_bridge_reads_every_image(start):
    bridge = pytest.importorskip("cv_bridge", exc_type=ImportError).CvBridge()
    rig = start(overlay_opacity=0.0)
    expected = {
        "labels": ("mono8", LABELS),
        "confidence": ("passthrough", DEPTH % 256),
        "mask": ("mono8", np.where(LABELS == PERSON, 255, 0)),
        "color_labels": ("rgb8", nyu40().palette[LABELS]),
        "overlay": ("bgr8", RGB[..., ::-1]),
    }
    received = {name: rig.listen(name) for name in expected}
    play(rig, lambda: all(received.values()))
    for name, (encoding, pixels) in expected.items():
        assert np.array_equal(bridge.imgmsg_to_cv2(received[name][0], encoding), pixels), name


def test_sensor_msgs_py_reads_one_point_for_each_pixel(start):
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    rig = start()
    clouds = rig.listen("points")
    play(rig, lambda: clouds)
    points = point_cloud2.read_points(clouds[0]).reshape(4, 6)
    assert np.array_equal(points["label"], LABELS)
    assert np.array_equal(points["confidence"], DEPTH % 256)
    assert np.allclose(points["z"], np.where(DEPTH, DEPTH / 1000, np.nan), equal_nan=True)
    assert np.allclose([points[3, 5]["x"], points[3, 5]["y"]], [1.047 * 2 / 5, 1.047 * 1 / 5])
    assert np.array_equal(points["rgb"].view(np.uint32) >> 16, RGB[..., 0])
    assert len(point_cloud2.read_points(clouds[0], ["x", "y", "z"], skip_nans=True)) == 23


def test_label_info_reaches_a_late_subscriber_and_follows_the_threshold(start):
    pytest.importorskip("vision_msgs.msg")
    rig = start(confidence_threshold=0.25)
    rig.until(lambda: "Ready" in rig.log)
    infos = rig.listen("label_info")
    first = rig.until(lambda: infos)[0]
    classes = [(entry.class_id, entry.class_name) for entry in first.class_map]
    assert classes[:40] == list(enumerate(nyu40().names))
    assert first.threshold == 0.25
    assert rig.set("confidence_threshold", 0.5).successful
    rig.until(lambda: infos[-1].threshold == 0.5)
