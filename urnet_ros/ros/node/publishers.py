"""One publisher for each row of the table of outputs."""

from collections.abc import Iterable
from typing import Any

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile

from urnet_ros.camera.encode import Fields
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.ros.messages import has_header, is_installed, message_class, to_message
from urnet_ros.stream.outputs import LATCHED_OUTPUTS, OUTPUTS, LatchedOutput, Output

# Reliable reaches both kinds of subscriber, and a short history never blocks on a slow one.
FRAME_QOS = QoSProfile(depth=5)
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def installed_outputs() -> list[Output]:
    """Give the outputs of each frame that a node can publish here."""
    return [output for output in OUTPUTS if is_installed(output.type)]


class Publishers:
    """The node's output topics. Those whose message package is not installed are left out."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._latched = [output for output in LATCHED_OUTPUTS if is_installed(output.type)]
        self._outputs = installed_outputs()
        self._by_name = {
            **self._create(self._outputs, FRAME_QOS),
            **self._create(self._latched, LATCHED_QOS),
        }
        every: list[Output | LatchedOutput] = [*OUTPUTS, *LATCHED_OUTPUTS]
        if missing := [x for x in every if x.name not in self._by_name]:
            topics = " or ".join(f"~/{x.name}" for x in missing)
            packages = " and ".join(sorted({x.type.partition("/")[0] for x in missing}))
            node.get_logger().info(f"No {topics} without {packages}, which this ROS install lacks")

    @property
    def topics(self) -> set[str]:
        """The topics' full names."""
        return {publisher.topic_name for publisher in self._by_name.values()}

    def subscribed(self) -> list[Output]:
        """Give the outputs that have a subscriber."""
        return [out for out in self._outputs if self._by_name[out.name].get_subscription_count()]

    def publish(self, name: str, header: Any, fields: Fields) -> None:
        """Send one message."""
        publisher = self._by_name[name]
        if has_header(publisher.msg_type):
            fields = {"header": header, **fields}
        publisher.publish(to_message(publisher.msg_type, fields))

    def latch(self, label_set: LabelSet, threshold: float) -> None:
        """Send the description of the classes, which late subscribers get too."""
        header = {"stamp": self._node.get_clock().now().to_msg()}
        for output in self._latched:
            self.publish(output.name, header, output.fields(label_set, threshold))

    def close(self) -> None:
        """Withdraw the topics."""
        for publisher in self._by_name.values():
            self._node.destroy_publisher(publisher)

    def _create(self, outputs: Iterable[Output | LatchedOutput], qos: QoSProfile) -> dict[str, Any]:
        # No QoS can be incompatible by mistake here, and each event handler slows every spin.
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return {
            output.name: self._node.create_publisher(
                message_class(output.type), f"~/{output.name}", qos, event_callbacks=quiet
            )
            for output in outputs
        }
