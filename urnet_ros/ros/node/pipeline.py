"""The active node: frames come in on the executor, and are labelled and sent on a worker."""

import time
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Any

from rclpy.node import Node

from urnet_ros.camera.check import Intake, UnusableFrame, take_in
from urnet_ros.camera.pairing import SECOND, Pair, Pairer, stamp_of
from urnet_ros.ros.node.inputs import Sensor
from urnet_ros.ros.node.meters import Meter, RecentDiagnostics
from urnet_ros.ros.node.publishers import Publishers
from urnet_ros.ros.node.settings import Settings
from urnet_ros.ros.node.worker import NewestWorker, RateLimit
from urnet_ros.stream.outputs import Output
from urnet_ros.stream.scene import Scene

if TYPE_CHECKING:
    from urnet_ros.runtime.segmenter import Segmenter

_QUEUE = 20  # frames of one stream that may wait for the other
_STOP_TIMEOUT = 20.0


class Pipeline:
    """Lives from activation to deactivation. `settings` may be replaced at any time."""

    def __init__(
        self, node: Node, settings: Settings, segmenter: "Segmenter", publishers: Publishers
    ) -> None:
        self.settings, self.segmenter, self.publishers = settings, segmenter, publishers
        self.pairer = Pairer(round(settings.max_stamp_gap * SECOND), queue_size=_QUEUE)
        now = time.monotonic()
        self.pairs, self.valid_depth, self.calibrated = Meter(now), Meter(now), Meter(now)
        self.delay, self.processing = Meter(now), Meter(now)
        self.dropped: Counter[str] = Counter()
        self.faults = RecentDiagnostics()
        self.worker = NewestWorker(self._work)
        self._clock, self._rate_limit = node.get_clock(), RateLimit()
        self.color, self.depth = (
            Sensor(node, role, transport, settings.reliability, partial(self._receive, add))
            for role, transport, add in (
                ("color", settings.color_transport, self.pairer.add_color),
                ("depth", settings.depth_transport, self.pairer.add_depth),
            )
        )
        self.inputs = (self.color.image, self.depth.image, self.color.info, self.depth.info)

    def close(self) -> bool:
        """Unsubscribe, and tell whether the frame in hand was finished."""
        for subscription in self.inputs:
            subscription.close()
        return self.worker.stop(max(0.0, _STOP_TIMEOUT - self.worker.busy_for))

    def _receive(self, add: Any, message: Any) -> None:
        self.pairer.set_depth_offset(round(self.settings.depth_stamp_offset * SECOND))
        for pair in add(stamp_of(message), message, time.monotonic_ns()):
            now = time.monotonic()
            self.pairs.add(now)
            if self._rate_limit.allows(self.settings.max_rate, now):
                self.worker.submit(pair)
            else:
                self.dropped["rate_limit"] += 1

    def _work(self, pair: Pair) -> None:
        """Drop a frame that is at fault. Any other exception is the node's, and ends it."""
        settings, started = self.settings, time.monotonic()
        try:
            frame = take_in(
                pair, self.color.calibration, self.depth.calibration, settings.depth_scale
            )
        except UnusableFrame as error:
            self.dropped["unusable"] += 1
            self.faults.add(started, error.diagnostic)
            return
        self.valid_depth.add(started, frame.valid_depth)
        if frame.calibration:
            self.calibrated.add(started)
        if frame.warning:
            self.faults.add(started, frame.warning)
        if outputs := self._possible_outputs(frame):
            self._publish(self._label(frame, settings), pair.color, outputs)
            self.processing.add(time.monotonic(), time.monotonic() - started)

    def _possible_outputs(self, frame: Intake) -> list[Output]:
        wanted = self.publishers.wanted()
        return [output for output in wanted if frame.calibration or not output.needs_calibration]

    def _label(self, frame: Intake, settings: Settings) -> Scene:
        self.segmenter.threshold = settings.confidence_threshold
        label_set = self.segmenter.label_set
        return Scene(
            frame.rgb,
            frame.depth,
            self.segmenter(frame.rgb, frame.depth),
            label_set,
            frame.calibration,
            settings.overlay_opacity,
            settings.mask_ids(label_set),
        )

    def _publish(self, scene: Scene, color: Any, outputs: list[Output]) -> None:
        for output in outputs:
            self.publishers.publish(output.name, color.header, output.fields(scene))
            if output is outputs[0]:
                age = self._clock.now().nanoseconds - stamp_of(color)
                self.delay.add(time.monotonic(), age / SECOND)
