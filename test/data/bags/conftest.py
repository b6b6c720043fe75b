"""Bags are written with rosbags alone, so that the reader is not checked against our writer."""

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

START = 1_700_000_000 * 10**9
PERIOD = 33_000_000
STORES = {False: get_typestore(Stores.ROS2_HUMBLE), True: get_typestore(Stores.ROS1_NOETIC)}


class Recorder:
    """Collects messages; frame `i` has red `i` and depth `1000 + i`, so pairs can be checked."""

    def __init__(self, folder, ros1):
        self.folder, self.ros1, self.store, self.messages = folder, ros1, STORES[ros1], []

    def make(self, type_, *fields, **named):
        return self.store.types[type_.replace("/", "/msg/")](*fields, **named)

    def header(self, stamp, frame_id="camera"):
        time = self.make("builtin_interfaces/Time", *divmod(stamp, 10**9))
        return self.make("std_msgs/Header", *[0] * self.ros1, time, frame_id)

    def add(self, topic, message, time=START):
        self.messages.append((time, topic, message))

    def image(self, topic, pixels, encoding, index=0, late=0, frame_id="camera", time=None):
        stamp = START + index * PERIOD + late
        header = self.header(stamp, frame_id)
        if ";" in encoding:
            prefix = bytes(12 * ("compressedDepth" in encoding))
            stored = pixels[..., ::-1] if pixels.ndim == 3 else pixels
            data = np.frombuffer(prefix + cv2.imencode(".png", stored)[1].tobytes(), np.uint8)
            message = self.make("sensor_msgs/CompressedImage", header, encoding, data)
        else:
            data = pixels.reshape(-1).view(np.uint8)
            size = pixels.shape[:2]
            message = self.make(
                "sensor_msgs/Image", header, *size, encoding, 0, pixels[0].nbytes, data
            )
        self.add(topic, message, time or START + index * PERIOD)

    def color(self, topic="/cam/color/image_raw", frames=range(6), encoding="rgb8", **options):
        for i in frames:
            self.image(topic, np.full((24, 32, 3), (i, 100, 200), "u1"), encoding, i, **options)
        return self

    def depth(
        self,
        topic="/cam/depth/image_raw",
        frames=range(6),
        encoding="16UC1",
        size=(24, 32),
        **options,
    ):
        for i in frames:
            self.image(topic, np.full(size, 1000 + i, "u2"), encoding, i, **options)
        return self

    def info(self, topic, focal=30.0, size=(24, 32)):
        k = np.array([focal, 0, size[1] / 2 - 0.5, 0, focal, size[0] / 2 - 0.5, 0, 0, 1])
        roi = self.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        fields = (*size, "plumb_bob", np.zeros(5), k, np.zeros(9), np.zeros(12), 0, 0, roi)
        self.add(topic, self.make("sensor_msgs/CameraInfo", self.header(START), *fields))
        return self

    def transform(self, x=0.0, rotation=(0, 0, 0, 1)):
        shift = self.make("geometry_msgs/Vector3", x, 0, 0)
        return self.make(
            "geometry_msgs/Transform", shift, self.make("geometry_msgs/Quaternion", *rotation)
        )

    def save(self, name="bag", storage="mcap", version=8, compression="NONE", tail=b""):
        path = self.folder / (f"{name}.bag" if self.ros1 else name)
        if self.ros1:
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            plugin = rosbag2.StoragePlugin[storage.upper()]
            writer, serialize = (
                rosbag2.Writer(path, version=version, storage_plugin=plugin),
                self.store.serialize_cdr,
            )
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
        with writer:
            connections = {}
            for time, topic, message in sorted(self.messages, key=lambda entry: entry[0]):
                type_ = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, type_, typestore=self.store)
                data = bytes(serialize(message, type_)) + tail * type_.endswith("/Image")
                writer.write(connections[topic], time, data)
        return path


@pytest.fixture
def recorder(tmp_path):
    return lambda ros1=False: Recorder(tmp_path, ros1)


@pytest.fixture
def shared_bags(real_data):
    return real_data / "bags"
