"""Stand in for a camera's driver, on the node's input topics."""

import struct
from collections.abc import Mapping

from rclpy.serialization import serialize_message

from urnet_ros.camera.encode import CAMERA_INFO, IMAGE, camera_info_fields, image_fields
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND
from urnet_ros.ros.clients.session import Session
from urnet_ros.ros.messages import message_class, to_message

_STAMP = struct.Struct("=iI")  # after the four leading bytes of a serialised message


def serialised_stamp(message: bytes) -> int:
    """Read the header's stamp, in nanoseconds, without deserialising the message."""
    seconds, nanoseconds = _STAMP.unpack_from(message, 4)
    return seconds * SECOND + nanoseconds


class CameraPublisher:
    """Publishes serialised messages, so that it costs about what a C++ driver would."""

    def __init__(self, session: Session, types: Mapping[str, str]) -> None:
        create = session.client.create_publisher
        self._publishers = {
            topic: create(message_class(x), topic, 10) for topic, x in types.items()
        }

    def is_connected(self) -> bool:
        """Whether the node has subscribed to every topic."""
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def publish(self, topic: str, message: bytes) -> None:
        self._publishers[topic].publish(message)


class StillCamera(CameraPublisher):
    """Sends one frame again and again."""

    _TYPES = {"color/camera_info": CAMERA_INFO, "depth/image": IMAGE, "color/image": IMAGE}

    def __init__(self, session: Session, frame: Frame) -> None:
        super().__init__(session, self._TYPES)
        self.sent = 0
        self.show(frame)

    def show(self, frame: Frame) -> None:
        """Choose the frame."""
        info = camera_info_fields(frame.calibration) if frame.calibration else None
        contents = info, image_fields(frame.depth), image_fields(frame.rgb)
        self._messages = {
            topic: memoryview(serialize_message(to_message(message_class(type_), fields)))
            for (topic, type_), fields in zip(self._TYPES.items(), contents, strict=True)
            if fields
        }

    def send(self, stamp: int) -> int:
        """Publish it with this stamp, in nanoseconds, and give that back."""
        packed = _STAMP.pack(*divmod(stamp, SECOND))
        for topic, message in self._messages.items():
            self.publish(topic, b"".join([message[:4], packed, message[4 + _STAMP.size :]]))
        self.sent += 1
        return stamp
