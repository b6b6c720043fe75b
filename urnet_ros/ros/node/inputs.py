"""The camera's topics: two images, their camera_info, and /tf_static."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message

from urnet_ros.camera.camera_setup import CameraSetup, SetupTracker
from urnet_ros.camera.encode import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from urnet_ros.camera.pairing import Pair
from urnet_ros.camera.transforms import TF_MESSAGE
from urnet_ros.ros.messages import is_installed, message_class
from urnet_ros.ros.node.diagnosis import REMEDIES, TopicStatus
from urnet_ros.ros.node.settings import NodeSettings
from urnet_ros.ros.node.subscription import AdaptiveSubscription
from urnet_ros.runtime.model_options import AUTO

ROLES = ("color", "depth")
TF_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class CameraInputs:
    """Calls `receive` with the role and the message of each image, once `apply` has subscribed."""

    def __init__(self, node: Node, receive: Callable[[str, Any], None]) -> None:
        self._node, self._receive = node, receive
        self.tracker = SetupTracker(lambda x: deserialize_message(x, message_class(CAMERA_INFO)))
        self.images: dict[str, AdaptiveSubscription] = {}
        self.infos = {
            role: AdaptiveSubscription(
                node,
                node.resolve_topic_name(f"{role}/camera_info"),
                CAMERA_INFO,
                AUTO,
                partial(self.tracker.add_info, role),
            )
            for role in ROLES
        }
        self._tf = is_installed(TF_MESSAGE) and node.create_subscription(
            message_class(TF_MESSAGE), "/tf_static", self.tracker.transforms.add, TF_STATIC_QOS
        )

    def setup(self, pair: Pair) -> CameraSetup:
        """What is known by now about the camera that sent a pair."""
        return self.tracker.setup(self._base, pair, self.is_rectified)

    def apply(self, settings: NodeSettings) -> None:
        """Take on parameters, and subscribe to the images in the transports that they name."""
        self._base = CameraSetup(depth_scale=settings.depth_scale, remedies=REMEDIES)
        self.is_rectified = settings.is_rectified(self._node.resolve_topic_name("color/image"))
        transports = settings.color_transport, settings.depth_transport
        for role, transport in zip(ROLES, transports, strict=True):
            topic, type_ = self._node.resolve_topic_name(f"{role}/image"), IMAGE
            if transport != "raw":
                # As in image_transport, users remap the base name; the whole name works too.
                topic, type_ = (
                    f"{topic.removesuffix(f'/{transport}')}/{transport}",
                    COMPRESSED_IMAGE,
                )
            if old := self.images.get(role):
                if (old.topic, old.type) == (topic, type_):
                    continue
                old.close()
            self.images[role] = AdaptiveSubscription(
                self._node, topic, type_, settings.reliability, partial(self._receive, role)
            )

    @property
    def subscriptions(self) -> list[AdaptiveSubscription]:
        return [*self.images.values(), *self.infos.values()]

    def status(self, role: str, now: float) -> TopicStatus:
        """Describe an image topic for diagnosis."""
        image, info = self.images[role], self.infos[role].meter
        silences = image.meter.silence(now), info.silence(now) if info.count else float("inf")
        age = now - image.last_unpublished
        return TopicStatus(
            role, image.topic, image.type, image.reliable, image.publishers, *silences, age
        )

    def close(self) -> None:
        """Unsubscribe."""
        for subscription in self.subscriptions:
            subscription.close()
        if self._tf:
            self._node.destroy_subscription(self._tf)
