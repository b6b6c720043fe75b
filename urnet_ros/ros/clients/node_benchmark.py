"""Time the real node over DDS, as a camera and a consumer in another process see it."""

import struct
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, Image

from urnet_ros.camera.pairing import SECOND
from urnet_ros.evaluation.bench.suite import resized
from urnet_ros.evaluation.bench.timing import Frame, Staged, Timing, measure
from urnet_ros.ros.clients.session import Session, node_session
from urnet_ros.ros.messages import message_class, to_message
from urnet_ros.ros.node.publishers import FRAME_QOS
from urnet_ros.runtime.letterbox import Size
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.outputs import OUTPUTS, Output, image_fields

CAMERAS = ((480, 640), (480, 848), (720, 1280))
CAMERA_RATE = 30.0  # Hz, or less where the model needs more than half of the time
_FLOOD = 1.2  # times the rate of calls
_PATIENCE = 120  # seconds
_STAMP = struct.Struct("=iI")  # after the four leading bytes of a serialised message


@dataclass(frozen=True)
class CameraTiming:
    """Delays run from the colour stamp until labels arrive, with frames sent at `rate`."""

    size: Size
    call: Timing
    rate: float
    delay: Timing
    flooded: float  # labelled frames a second
    # With every output subscribed:
    delay_with_all: Timing
    sent: int
    labelled: int
    lost: int  # outputs of labelled frames that never arrived


@dataclass(frozen=True)
class NodeTiming:
    """`start` is the seconds from starting the process to its first labels, once compiled."""

    start: float
    megabytes: int
    cameras: list[CameraTiming]


def time_node(
    frame: Frame, options: Mapping[str, Any], seconds: float, sizes: Sequence[Size] = CAMERAS
) -> NodeTiming:
    """Play a frame at each size to a node; `options` are the Segmenter's."""
    segmenter = Segmenter(**options)
    began = time.monotonic()
    with node_session(options) as session:
        rig = _Rig(session)
        rig.show(frame)
        with rig.listening(OUTPUTS[:1]):
            start = time.monotonic() - began
        cameras = [_time_camera(rig, segmenter, resized(frame, size), seconds) for size in sizes]
        assert session.process
        status = Path(f"/proc/{session.process.pid}/status").read_text().split()
        return NodeTiming(start, int(status[status.index("VmHWM:") + 1]) >> 10, cameras)


def _time_camera(rig: "_Rig", segmenter: Segmenter, frame: Frame, seconds: float) -> CameraTiming:
    call = measure([Staged(segmenter)], [frame], 50)[0]["call"]
    rate = min(CAMERA_RATE, 500 / call.median)
    rig.show(frame)
    with rig.listening(OUTPUTS[:1]):
        delay = _delay(rig.play(rate, seconds)[1])
        _, heard = rig.play(_FLOOD * 1000 / call.median, seconds)
        arrivals = list(heard["labels"].values())
        flooded = (len(arrivals) - 1) * SECOND / max(1, arrivals[-1] - arrivals[0])
    with rig.listening(OUTPUTS):
        sent, heard = rig.play(rate, seconds)
    labelled = sent & set().union(*heard.values())
    lost = sum(len(labelled - heard[output.name].keys()) for output in OUTPUTS)
    counts = len(sent), len(labelled), lost
    return CameraTiming(frame[0].shape[:2], call, rate, delay, flooded, _delay(heard), *counts)


def _delay(heard: dict[str, dict[int, int]]) -> Timing:
    return Timing.of([(arrival - stamp) / SECOND for stamp, arrival in heard["labels"].items()])


class _Rig:
    """Sends and hears serialised messages, so that it costs about what a C++ driver would."""

    def __init__(self, session: Session) -> None:
        self._session = session
        topics = {"color/camera_info": CameraInfo, "depth/image": Image, "color/image": Image}
        create = session.client.create_publisher
        self._publishers = [create(kind, topic, FRAME_QOS) for topic, kind in topics.items()]
        self._heard: dict[str, dict[int, int]] = defaultdict(dict)  # arrivals by name and stamp
        self._names: list[str] = []

    def show(self, frame: Frame) -> None:
        """Choose what the camera sees."""
        rgb, depth = frame
        height, width = depth.shape
        matrix = [float(x) for x in (width, 0, width / 2, 0, width, height / 2, 0, 0, 1)]
        messages = (
            CameraInfo(height=height, width=width, k=matrix),
            to_message(
                Image, image_fields(depth, "16UC1" if depth.dtype == np.uint16 else "32FC1")
            ),
            to_message(Image, image_fields(rgb, "rgb8")),
        )
        self._messages = [memoryview(serialize_message(message)) for message in messages]

    @contextmanager
    def listening(self, outputs: Sequence[Output]) -> Iterator[None]:
        """Subscribe to outputs, and send frames until all of them answer."""
        client = self._session.client
        self._names = [output.name for output in outputs]
        subscriptions = [
            client.create_subscription(
                message_class(x.type), f"urnet/{x.name}", partial(self._hear, x.name), 5, raw=True
            )
            for x in outputs
        ]
        self._heard.clear()
        deadline = time.monotonic() + _PATIENCE
        while not self._session.spin(0.1, lambda: all(self._heard[x] for x in self._names)):
            if time.monotonic() > deadline:
                raise OSError(f"the node did not answer in {_PATIENCE} s; its log says why")
            self._send()
        yield
        for subscription in subscriptions:
            client.destroy_subscription(subscription)

    def play(self, rate: float, seconds: float) -> tuple[set[int], dict[str, dict[int, int]]]:
        """Send frames at a rate; give their stamps, and each output's arrivals by stamp."""
        self._session.spin(0.3)
        self._heard.clear()
        start, sent = time.monotonic(), []
        for count in range(1, max(2, round(rate * seconds)) + 1):
            sent.append(self._send())
            self._session.executor.spin_once(0)  # Hear the node even when running late.
            self._session.spin(start + count / rate - time.monotonic())
        self._session.spin(5, lambda: all(sent[-1] in self._heard[x] for x in self._names))
        if not self._heard["labels"]:
            raise OSError("the node stopped answering; its log says why")
        return set(sent), self._heard

    def _send(self) -> int:
        now = time.time_ns()
        stamp = _STAMP.pack(*divmod(now, SECOND))
        for publisher, message in zip(self._publishers, self._messages, strict=True):
            publisher.publish(b"".join([message[:4], stamp, message[4 + _STAMP.size :]]))
        return now

    def _hear(self, name: str, message: bytes) -> None:
        seconds, nanoseconds = _STAMP.unpack_from(message, 4)
        self._heard[name][seconds * SECOND + nanoseconds] = time.time_ns()
