"""Play a camera to the real node, over DDS, and draw what comes back."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import Image

from urnet_ros.camera.decode import decode_color, decode_labels
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND
from urnet_ros.ros.clients.camera_publisher import StillCamera
from urnet_ros.ros.clients.demo_image import demo_image
from urnet_ros.ros.clients.node_status import NodeStatus
from urnet_ros.ros.clients.session import node_session
from urnet_ros.ros.node.publishers import FRAME_QOS

_CAMERA_RATE = 30  # Hz
_ANSWER_TIMEOUT = 60


class DemoResult(NamedTuple):
    """The picture, how many frames went out and came back each second, and what labelled them."""

    picture: np.ndarray
    sent_rate: float
    rate: float
    backend: str


def run_demo(frame: Frame, parameters: Mapping[str, Any], seconds: float) -> DemoResult:
    """Publish one frame over and over, and count the answers for `seconds`."""
    latest: dict[str, Any] = {}
    answered = 0

    def receive(name: str, image: Any) -> None:
        nonlocal answered
        latest[name], answered = image, answered + (name == "labels")

    with node_session(parameters) as session:
        client, camera = session.client, StillCamera(session, frame)
        for name in ("labels", "overlay"):
            client.create_subscription(Image, f"urnet/{name}", partial(receive, name), FRAME_QOS)
        status = NodeStatus(session)
        # Stamps are counted: by the clock, a tick missed on a busy machine would look like a loss.
        client.create_timer(
            1 / _CAMERA_RATE, lambda: camera.send((camera.sent + 1) * SECOND // _CAMERA_RATE)
        )
        if not session.spin(_ANSWER_TIMEOUT, lambda: len(latest) == 2):
            raise OSError(f"no labels came back in {_ANSWER_TIMEOUT} s: {status.message}")
        sent, answered, start = camera.sent, 0, time.monotonic()
        session.spin(seconds)
        elapsed = time.monotonic() - start
    overlay, labels = decode_color(latest["overlay"]), decode_labels(latest["labels"])
    picture = demo_image(frame, overlay, labels, status.label_set)
    rates = (camera.sent - sent) / elapsed, answered / elapsed
    return DemoResult(picture, *rates, status.figures["backend"])
