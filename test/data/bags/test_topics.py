import gzip
import struct

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from urnet_ros.data.recording import ReadOptions
from urnet_ros.data.sources import open_recording


def test_zstd_topics_give_the_frames_of_raw_ones(recorder):
    bag = recorder().color().depth().info("/cam/color/camera_info")
    raw = list(open_recording(bag.save("raw")).frames())
    for index, (time, topic, x) in enumerate(bag.messages[:-1]):
        header = struct.pack("<IIBII", x.height, x.width, 0, x.step, len(x.encoding))
        data = np.frombuffer(header + x.encoding.encode() + gzip.compress(x.data), np.uint8)
        message = bag.make("sensor_msgs/CompressedImage", x.header, "zstd", data)
        bag.messages[index] = time, f"{topic}/zstd", message
    path = bag.save()
    for options in (ReadOptions(), ReadOptions(color="cam/color/image_raw")):
        for found, expected in zip(open_recording(path, options).frames(), raw, strict=True):
            assert np.array_equal(found.rgb, expected.rgb)
            assert np.array_equal(found.depth, expected.depth)
            assert found.calibration == expected.calibration is not None


@pytest.mark.parametrize("topic", ["/cam/ir/image_raw", "/cam/color/image_raw", "/cam/left/image"])
def test_a_16_bit_grey_camera_is_taken_for_colour(recorder, topic):
    bag = recorder().depth().depth(topic, encoding="mono16")
    recording = open_recording(bag.save())
    assert recording.topics[:2] == (topic, "/cam/depth/image_raw")
    assert next(recording.frames()).rgb.min() == 255


@pytest.mark.parametrize(
    ("type_", "remedy"),
    [
        ("rtabmap_msgs/msg/RGBDImage", "aligned depth topics"),
        ("theora_image_transport/msg/Packet", "image_transport republish"),
        ("ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "image_transport republish"),
    ],
)
def test_messages_that_are_not_read_are_named_with_a_remedy(recorder, type_, remedy):
    bag = recorder()
    bag.store = get_typestore(Stores.ROS2_HUMBLE)
    bag.store.register(get_types_from_msg("uint8 data", type_))
    bag.add("/cam/packed", bag.store.types[type_](1))
    with pytest.raises(ValueError, match=f"/cam/packed has the type {type_}, .*{remedy}"):
        open_recording(bag.save())


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_rgbd_messages_are_a_camera(recorder, storage):
    parts = recorder().color().depth().info("color").info("depth", focal=50).messages
    type_, bag = "realsense2_camera_msgs/msg/RGBD", recorder()
    fields = (
        "CameraInfo rgb_camera_info",
        "CameraInfo depth_camera_info",
        "Image rgb",
        "Image depth",
    )
    text = "\n".join(["std_msgs/Header header", *(f"sensor_msgs/{x}" for x in fields)])
    bag.store = get_typestore(Stores.ROS2_HUMBLE)
    bag.store.register(get_types_from_msg(text, type_))
    for (time, _, rgb), (_, _, depth) in zip(parts[:6], parts[6:12], strict=True):
        message = bag.store.types[type_](rgb.header, parts[12][2], parts[13][2], rgb, depth)
        bag.add("/cam/rgbd", message, time)
    recording = open_recording(bag.color().save(storage=storage))
    found = [(x.rgb[0, 0, 0], x.depth[0, 0], x.calibration.fx) for x in recording.frames()]
    assert found == [(i, 1000 + i, 30) for i in range(6)]
