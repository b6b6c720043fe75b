"""A frame's path through the active node, in order: receive, pair, check, label, publish."""

import time
from typing import TYPE_CHECKING, Any

from rclpy.node import Node

from urnet_ros.camera.check import UnusableFrame, decode_and_check
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND, Pair, Pairer, stamp_of
from urnet_ros.ros.node.inputs import CameraInputs
from urnet_ros.ros.node.meters import Statistics
from urnet_ros.ros.node.publishers import Publishers
from urnet_ros.ros.node.settings import NodeSettings
from urnet_ros.ros.node.worker import LatestOnlyWorker, RateLimit
from urnet_ros.stream.outputs import Output
from urnet_ros.stream.scene import Scene
from urnet_ros.stream.spatial_options import SpatialOptions

if TYPE_CHECKING:
    from urnet_ros.stream.camera_stream import CameraStream

_QUEUE = 20  # frames of one stream that may wait for the other
_STOP_TIMEOUT = 20.0


class Pipeline:
    """Lives from activation to deactivation."""

    def __init__(
        self, node: Node, settings: NodeSettings, stream: "CameraStream", publishers: Publishers
    ) -> None:
        self.stream, self.publishers = stream, publishers
        self.pairer, self.statistics = Pairer(queue_size=_QUEUE), Statistics(time.monotonic())
        self._clock, self._rate_limit = node.get_clock(), RateLimit()
        self.worker = LatestOnlyWorker(self._process)
        self.inputs = CameraInputs(node, self._receive)
        self.apply(settings)

    def _receive(self, role: str, image: Any) -> None:
        """On the executor's thread: pair an image, and hand each pair to the worker."""
        add = self.pairer.add_color if role == "color" else self.pairer.add_depth
        for pair in add(stamp_of(image), image, time.monotonic_ns()):
            now = time.monotonic()
            self.statistics.pairs.add(now)
            if self._rate_limit.allows(self.settings.max_rate, now):
                self.worker.submit(pair)
            else:
                self.statistics.dropped_rate_limit += 1

    def _process(self, pair: Pair) -> None:
        """On the worker's thread. An unusable frame is dropped; any other error ends the node."""
        started = time.monotonic()
        try:
            frame = decode_and_check(pair, self.inputs.setup(pair))
        except UnusableFrame as error:
            self.statistics.add_unusable(started, error.diagnostic)
            return
        self.statistics.add_checked(started, frame)
        if outputs := self._outputs_for(frame):
            self._publish(self.stream.label_one(frame), pair.color.header, outputs)
            self.statistics.processing.add(time.monotonic(), time.monotonic() - started)
            self.stream.inspect()  # last, so that it delays no output

    def _outputs_for(self, frame: Frame) -> list[Output]:
        subscribed = self.publishers.subscribed()
        return [
            output for output in subscribed if frame.calibration or not output.needs_calibration
        ]

    def _publish(self, scene: Scene, header: Any, outputs: list[Output]) -> None:
        for output in outputs:
            self.publishers.publish(output.name, header, output.fields(scene))
            if output is outputs[0]:
                age = self._clock.now().nanoseconds - scene.frame.stamp
                self.statistics.delay.add(time.monotonic(), age / SECOND)

    def apply(self, settings: NodeSettings) -> None:
        """Take on parameters. They hold from the next frame."""
        self.settings, stream = settings, self.stream
        self.pairer.configure(settings.max_stamp_gap, settings.depth_stamp_offset)
        self.inputs.apply(settings)
        stream.threshold, stream.overlay_opacity = (
            settings.confidence_threshold,
            settings.overlay_opacity,
        )
        stream.spatial.options = SpatialOptions.pick(vars(settings))
        stream.mask_ids = stream.label_set.mask_ids(settings.mask_classes)

    def close(self) -> bool:
        """Unsubscribe, and tell whether the current frame was finished."""
        self.inputs.close()
        return self.worker.stop(max(0.0, _STOP_TIMEOUT - self.worker.busy_for))
