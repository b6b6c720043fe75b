"""Play a camera to the real node, over DDS, and draw what comes back."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.time import Time
from sensor_msgs.msg import Image

from urnet_ros.camera.decode import decode_color
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.msg import LabelSet as LabelSetMessage
from urnet_ros.ros.clients.demo_image import poster
from urnet_ros.ros.clients.session import Session, node_session
from urnet_ros.ros.messages import to_message
from urnet_ros.ros.node.publishers import FRAME_QOS, LATCHED_QOS
from urnet_ros.stream.outputs import image_fields

_CAMERA_RATE = 30  # Hz
_START_TIME = 600  # seconds; a first start compiles the model, perhaps on a small board
_ANSWER_TIME = 60


class Demo(NamedTuple):
    """The picture, how many frames went out and came back each second, and what labelled them."""

    picture: np.ndarray
    sent_rate: float
    rate: float
    backend: str


def run_demo(
    rgb: np.ndarray, depth: np.ndarray, parameters: Mapping[str, Any], seconds: float
) -> Demo:
    """Publish one frame over and over, and count the answers for `seconds`."""
    with node_session(parameters) as session:
        camera = _Camera(session, rgb, depth)
        heard = _Listener(session)
        if not session.spin(_START_TIME, lambda: "classes" in heard.last):
            raise OSError(f"the node was not ready after {_START_TIME} s")
        if not camera.play(_ANSWER_TIME, until=heard.has_everything):
            raise OSError(f"no labels came back in {_ANSWER_TIME} s; the node's log says why")
        sent, answered, start = camera.frames, heard.frames, time.monotonic()
        camera.play(seconds)
        elapsed = time.monotonic() - start
        sent_rate, rate = (camera.frames - sent) / elapsed, (heard.frames - answered) / elapsed
    classes = heard.last["classes"].classes
    label_set = LabelSet(
        tuple(c.name for c in classes), tuple((c.red, c.green, c.blue) for c in classes)
    )
    labels = np.frombuffer(heard.last["labels"].data, np.uint8)
    picture = poster(rgb, depth, decode_color(heard.last["overlay"]), labels, label_set)
    return Demo(picture, sent_rate, rate, heard.backend)


class _Camera:
    """Publishes the same pair with fresh stamps."""

    def __init__(self, session: Session, rgb: np.ndarray, depth: np.ndarray) -> None:
        self._session = session
        self.frames = 0
        images = {"color": image_fields(rgb, "rgb8"), "depth": image_fields(depth, "16UC1")}
        self._streams = [
            (session.client.create_publisher(Image, f"{name}/image", 5), to_message(Image, fields))
            for name, fields in images.items()
        ]

    def play(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        timer = self._session.client.create_timer(1 / _CAMERA_RATE, self._publish)
        try:
            return self._session.spin(seconds, until)
        finally:
            self._session.client.destroy_timer(timer)

    def _publish(self) -> None:
        # Counted, not read off the clock: a tick missed on a busy machine would look like a loss.
        self.frames += 1
        stamp = Time(seconds=self.frames / _CAMERA_RATE).to_msg()
        for publisher, image in self._streams:
            image.header.stamp = stamp
            publisher.publish(image)


class _Listener:
    """Keeps the node's latest outputs."""

    def __init__(self, session: Session) -> None:
        self.last: dict[str, Any] = {}
        self.frames = 0
        self.backend = ""
        client = session.client
        self._namespace = client.get_namespace()
        for name, kind, qos in (
            ("classes", LabelSetMessage, LATCHED_QOS),
            ("labels", Image, FRAME_QOS),
            ("overlay", Image, FRAME_QOS),
        ):
            client.create_subscription(kind, f"urnet/{name}", partial(self._keep, name), qos)
        client.create_subscription(DiagnosticArray, "/diagnostics", self._diagnosed, 10)

    def has_everything(self) -> bool:
        return bool(self.backend) and self.last.keys() >= {"labels", "overlay"}

    def _keep(self, name: str, message: Any) -> None:
        self.last[name] = message
        self.frames += name == "labels"

    def _diagnosed(self, message: Any) -> None:
        for status in message.status:
            if status.hardware_id == f"{self._namespace}/urnet":
                self.backend = {v.key: v.value for v in status.values}.get("backend", "")
