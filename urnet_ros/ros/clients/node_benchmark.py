"""Time the real node over DDS, as a camera and a consumer in another process see it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND
from urnet_ros.evaluation.bench.suite import resized
from urnet_ros.evaluation.bench.timing import Stages, Timing, measure
from urnet_ros.ros.clients.camera_publisher import StillCamera, serialised_stamp
from urnet_ros.ros.clients.session import Session, node_session
from urnet_ros.ros.messages import has_header, message_class
from urnet_ros.ros.node.publishers import installed_outputs
from urnet_ros.runtime.letterbox import Size
from urnet_ros.runtime.model_options import NO_GUIDE, ModelOptions
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.camera_stream import CameraStream
from urnet_ros.stream.outputs import OUTPUTS, Output

CAMERAS = ((480, 640), (480, 848), (720, 1280))
CAMERA_RATE = 30.0  # Hz, or less where the model needs more than half of the time
_OVERLOAD = 1.2  # times the rate of bare Segmenter calls, to find the node's highest rate
_TIMEOUT = 120  # seconds


@dataclass(frozen=True)
class CameraTiming:
    """Delays run from the colour stamp until labels arrive, with frames sent at `rate`."""

    size: Size
    call: Timing
    rate: float
    delay: Timing
    flooded: float  # labelled frames a second, when more arrive than the node can label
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
    """Play a frame at each size to a node; `options` are its parameters."""
    segmenter = Segmenter(**asdict(ModelOptions.pick(options)))
    began = time.monotonic()
    # The pauses and changes of rate between trials would be logged as faults of the camera.
    with node_session(options, log_level="error") as session:
        client = _Client(session, frame)
        with client.listening(OUTPUTS[:1]):
            start = time.monotonic() - began
        cameras = [_time_camera(client, segmenter, resized(frame, size), seconds) for size in sizes]
        assert session.process
        status = Path(f"/proc/{session.process.pid}/status").read_text().split()
        return NodeTiming(start, int(status[status.index("VmHWM:") + 1]) >> 10, cameras)


def _time_camera(
    client: "_Client", segmenter: Segmenter, frame: Frame, seconds: float
) -> CameraTiming:
    call = measure([Stages(CameraStream(segmenter, guide=NO_GUIDE))], [frame], 50)[0]["call"]
    rate = min(CAMERA_RATE, 500 / call.median)
    client.camera.show(frame)
    with client.listening(OUTPUTS[:1]):
        delay = _delay(client.play(rate, seconds)[1])
        _, received = client.play(_OVERLOAD * 1000 / call.median, seconds)
        arrivals = list(received["labels"].values())
        flooded = (len(arrivals) - 1) * SECOND / max(1, arrivals[-1] - arrivals[0])
    outputs = [x for x in installed_outputs() if frame.calibration or not x.needs_calibration]
    with client.listening(outputs):
        sent, received = client.play(rate, seconds)
    labelled = sent & set().union(*received.values())
    lost = sum(len(labelled - received[output.name].keys()) for output in outputs)
    counts = len(sent), len(labelled), lost
    return CameraTiming(frame.rgb.shape[:2], call, rate, delay, flooded, _delay(received), *counts)


def output_stamp(output: Output, message: bytes) -> int:
    """Read a serialised output's stamp. A MarkerArray's is its first marker's, after the count."""
    return serialised_stamp(message if has_header(message_class(output.type)) else message[4:16])


def _delay(received: dict[str, dict[int, int]]) -> Timing:
    return Timing.of([(arrival - stamp) / SECOND for stamp, arrival in received["labels"].items()])


class _Client:
    """A camera and a consumer, both of serialised messages."""

    def __init__(self, session: Session, frame: Frame) -> None:
        self._session, self.camera = session, StillCamera(session, frame)
        self._arrivals: dict[str, dict[int, int]] = defaultdict(dict)  # arrivals by name and stamp
        self._names: list[str] = []

    @contextmanager
    def listening(self, outputs: Sequence[Output]) -> Iterator[None]:
        """Subscribe to outputs, and send frames until all of them answer."""
        client = self._session.client
        self._names = [output.name for output in outputs]
        subscriptions = [
            client.create_subscription(
                message_class(x.type),
                f"urnet/{x.name}",
                partial(self._receive, x),
                5,
                raw=True,
            )
            for x in outputs
        ]
        self._arrivals.clear()
        deadline = time.monotonic() + _TIMEOUT
        while not self._session.spin(0.1, lambda: all(self._arrivals[x] for x in self._names)):
            if time.monotonic() > deadline:
                raise OSError(f"the node did not answer in {_TIMEOUT} s; its log says why")
            self.camera.send(time.time_ns())
        yield
        for subscription in subscriptions:
            client.destroy_subscription(subscription)

    def play(self, rate: float, seconds: float) -> tuple[set[int], dict[str, dict[int, int]]]:
        """Send frames at a rate; give their stamps, and each output's arrivals by stamp."""
        self._session.spin(0.3)
        self._arrivals.clear()
        start, sent = time.monotonic(), []
        for count in range(1, max(2, round(rate * seconds)) + 1):
            sent.append(self.camera.send(time.time_ns()))
            self._session.executor.spin_once(0)  # Hear the node even when running late.
            self._session.spin(start + count / rate - time.monotonic())
        self._session.spin(5, lambda: all(sent[-1] in self._arrivals[x] for x in self._names))
        if not self._arrivals["labels"]:
            raise OSError("the node stopped answering; its log says why")
        return set(sent), self._arrivals

    def _receive(self, output: Output, message: bytes) -> None:
        self._arrivals[output.name][output_stamp(output, message)] = time.time_ns()
