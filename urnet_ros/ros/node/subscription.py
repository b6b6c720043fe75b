"""A subscription that follows its publishers' QoS."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from urnet_ros.camera.encode import CAMERA_INFO
from urnet_ros.ros.messages import message_class
from urnet_ros.ros.node.diagnosis import PublisherInfo
from urnet_ros.ros.node.meters import Meter
from urnet_ros.runtime.model_options import AUTO

_QUEUE = 5


class AdaptiveSubscription:
    """A subscription that is reliable unless a publisher is best effort.

    Best effort would match every publisher, but loses most large frames that reliable recovers.
    A camera_info is passed on serialised.
    """

    def __init__(
        self, node: Node, topic: str, type_: str, reliability: str, receive: Callable[[Any], None]
    ) -> None:
        self.topic, self.type, self.meter = topic, type_, Meter(time.monotonic())
        self.publishers: list[PublisherInfo] = []
        self.reliable = True
        self.last_unpublished = time.monotonic()  # when the topic last had no publisher
        self._node, self._reliability, self._receive = node, reliability, receive
        self._subscription: Any = None
        self.follow_publishers()

    def follow_publishers(self) -> None:
        """Look at who publishes, and subscribe anew if they need another QoS."""
        profiles = [
            (publisher.topic_type, publisher.qos_profile)
            for publisher in self._node.get_publishers_info_by_topic(self.topic)
        ]
        if not self.publishers:
            self.last_unpublished = time.monotonic()
        self.publishers = [
            PublisherInfo(type_, qos.reliability != ReliabilityPolicy.BEST_EFFORT)
            for type_, qos in profiles
        ]
        if self._subscription and not profiles:
            return  # a camera that restarts will want the same again
        if self._reliability == AUTO:
            self.reliable = all(x.reliable for x in self.publishers)
        else:
            self.reliable = self._reliability == "reliable"
        # A calibration may be sent only once. An image kept from the past is of no use.
        durabilities = {qos.durability for _, qos in profiles}
        latched = self.type == CAMERA_INFO and durabilities == {DurabilityPolicy.TRANSIENT_LOCAL}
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
            raw=self.type == CAMERA_INFO,
        )

    def _on_message(self, message: Any) -> None:
        self.meter.add(time.monotonic())
        self._receive(message)
