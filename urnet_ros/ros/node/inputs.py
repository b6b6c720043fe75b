"""Subscriptions that follow their publishers' QoS, and the camera that four of them make."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import SubscriptionEventCallbacks

from urnet_ros.camera.calibration import Calibration
from urnet_ros.ros.messages import message_class
from urnet_ros.ros.node.diagnosis import PublisherInfo, Source
from urnet_ros.ros.node.meters import Meter

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_AFTER_STAMP = 12  # bytes of a serialised message's encapsulation and stamp
_QUEUE = 5


class Input:
    """A subscription that is reliable unless a publisher is best effort.

    Best effort would hear every publisher, but loses most large frames that reliable recovers.
    """

    def __init__(
        self, node: Node, topic: str, type_: str, reliability: str, receive: Callable[[Any], None]
    ) -> None:
        self.topic, self.type, self.meter = topic, type_, Meter(time.monotonic())
        self.offers: list[PublisherInfo] = []
        self.reliable = True
        self._node, self._reliability, self._receive = node, reliability, receive
        self._subscription: Any = None
        self.follow_publishers()

    def follow_publishers(self) -> None:
        """Look at who publishes, and subscribe anew if they need another QoS."""
        profiles = [
            (publisher.topic_type, publisher.qos_profile)
            for publisher in self._node.get_publishers_info_by_topic(self.topic)
        ]
        self.offers = [
            PublisherInfo(type_, qos.reliability != ReliabilityPolicy.BEST_EFFORT)
            for type_, qos in profiles
        ]
        if self._subscription and not profiles:
            return  # a camera that restarts will want the same again
        if self._reliability == "auto":
            self.reliable = all(offer.reliable for offer in self.offers)
        else:
            self.reliable = self._reliability == "reliable"
        # A calibration may be sent only once. An image kept from the past is of no use.
        durabilities = {qos.durability for _, qos in profiles}
        latched = self.type == _CAMERA_INFO and durabilities == {DurabilityPolicy.TRANSIENT_LOCAL}
        self._subscribe(
            QoSProfile(
                depth=_QUEUE,
                reliability=ReliabilityPolicy["RELIABLE" if self.reliable else "BEST_EFFORT"],
                durability=DurabilityPolicy["TRANSIENT_LOCAL" if latched else "VOLATILE"],
            )
        )

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _subscribe(self, qos: QoSProfile) -> None:
        if self._subscription and self._subscription.qos_profile == qos:
            return
        self.close()
        self._subscription = self._node.create_subscription(
            message_class(self.type),
            self.topic,
            self._on_message,
            qos,
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=self.type == _CAMERA_INFO,
        )

    def _on_message(self, message: Any) -> None:
        self.meter.add(time.monotonic())
        self._receive(message)


class Sensor:
    """The image topic and the calibration of colour or of depth."""

    def __init__(
        self,
        node: Node,
        role: str,
        transport: str,
        reliability: str,
        receive: Callable[[Any], None],
    ) -> None:
        self.role = role
        self.calibration: Calibration | None = None
        self.calibration_fault = ""
        self._last_info = b""
        self._color_topic = node.resolve_topic_name("color/image")
        topic, type_ = node.resolve_topic_name(f"{role}/image"), IMAGE
        if transport != "raw":
            # As in image_transport, the base name is what users remap; the whole name works too.
            topic, type_ = f"{topic.removesuffix(f'/{transport}')}/{transport}", COMPRESSED
        info_topic = node.resolve_topic_name(f"{role}/camera_info")
        self.info = Input(node, info_topic, _CAMERA_INFO, "auto", self._on_info)
        self.image = Input(node, topic, type_, reliability, receive)

    def source(self, now: float) -> Source:
        """Describe the image topic for diagnosis."""
        image, info = self.image, self.info.meter
        info_silence = info.silence(now) if info.count else float("inf")
        silence = image.meter.silence(now)
        return Source(
            self.role, image.topic, image.type, image.reliable, image.offers, silence, info_silence
        )

    def _on_info(self, serialised: bytes) -> None:
        """Parse a calibration only when it changes: drivers repeat it with every frame."""
        if serialised[_AFTER_STAMP:] == self._last_info:
            return
        self._last_info = serialised[_AFTER_STAMP:]
        try:
            info = deserialize_message(serialised, message_class(_CAMERA_INFO))
            self.calibration, self.calibration_fault = (
                Calibration.from_camera_info(info, self._color_topic),
                "",
            )
        except (ValueError, RuntimeError) as error:
            self.calibration, self.calibration_fault = None, str(error)
