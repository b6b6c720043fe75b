"""What a node says about itself: its classes and its diagnostics."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.ros.clients.session import Session
from urnet_ros.ros.messages import message_class
from urnet_ros.ros.node.publishers import LATCHED_QOS
from urnet_ros.stream.outputs import LABEL_SET

START_TIMEOUT = 600  # seconds; a first start compiles the model, perhaps on a small board


class NodeStatus:
    """Follows the node in a session's namespace. It is made once that node is active."""

    def __init__(self, session: Session) -> None:
        self.label_set, self.message = LabelSet((), ()), ""
        self.figures: dict[str, str] = {}
        client = session.client
        self._node = f"{client.get_namespace().rstrip('/')}/urnet"
        subscribe = client.create_subscription
        subscribe(message_class(LABEL_SET), "urnet/classes", self._on_classes, LATCHED_QOS)
        subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        if not session.spin(START_TIMEOUT, lambda: self.label_set.names and self.figures):
            raise OSError(f"the node was not ready after {START_TIMEOUT} s")

    def _on_classes(self, message: Any) -> None:
        colors = tuple((x.red, x.green, x.blue) for x in message.classes)
        self.label_set = LabelSet(tuple(x.name for x in message.classes), colors)

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            if status.hardware_id == self._node and status.values:
                self.message, self.figures = status.message, {x.key: x.value for x in status.values}
