"""Tell /diagnostics and the log how the node is doing."""

import math
import re
import time
from collections.abc import Iterator, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.encode import COMPRESSED_IMAGE, IMAGE
from urnet_ros.ros.node.diagnosis import SILENCE_TIMEOUT, diagnose
from urnet_ros.ros.node.inputs import ROLES
from urnet_ros.ros.node.meters import Meter, Throttle
from urnet_ros.ros.node.pipeline import Pipeline

_SLOW_CALL = 3.0  # seconds
_GAZEBO_SENSOR = re.compile(r"(?!.*optical)[^/:]+((/|::)[^/:]+){2,}")  # model/link/sensor


class Health:
    """Publishes one status for the node, and logs each fault now and then."""

    def __init__(self, node: Node) -> None:
        self._node, self._throttle = node, Throttle()
        self._logged_state: str | None = ""  # None while there is a fault
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def report(self, pipeline: Pipeline) -> None:
        """Examine the active node."""
        now, statistics = time.monotonic(), pipeline.statistics
        topics = [pipeline.inputs.status(role, now) for role in ROLES]
        image_topics = [] if all(x.publishers for x in topics) else self._image_topics(pipeline)
        diagnostics = [
            *diagnose(topics, pipeline.pairer, statistics.pairs.silence(now), image_topics),
            *statistics.diagnostics.current(now),
            *_output_faults(pipeline, now),
        ]
        if not statistics.pairs.count:
            state = "Waiting for frames"
        elif pipeline.publishers.subscribed():
            state = "Labelling"
        else:
            state = "Idle: nobody subscribes to an output"
        for diagnostic in self._throttle.due(now, diagnostics):
            self._node.get_logger().warning(str(diagnostic))
        self.publish(state, diagnostics, _figures(pipeline, now))

    def publish_error(self, diagnostic: Diagnostic) -> None:
        """Report what keeps the node from being active."""
        if self._throttle.due(time.monotonic(), [diagnostic]):
            self._node.get_logger().error(str(diagnostic))
        self.publish("", [diagnostic])

    def publish(
        self,
        state: str,
        diagnostics: Sequence[Diagnostic] = (),
        figures: dict[str, str] | None = None,
    ) -> None:
        """Send the diagnostics, or the state if there are none."""
        if not diagnostics and state != self._logged_state:
            recovered = "Recovered. " if self._logged_state is None else ""
            self._node.get_logger().info(recovered + state)
        self._logged_state = None if diagnostics else state
        levels = [
            DiagnosticStatus.ERROR if f.is_error else DiagnosticStatus.WARN for f in diagnostics
        ]
        name = self._node.get_fully_qualified_name()
        status = DiagnosticStatus(
            level=max(levels, default=DiagnosticStatus.OK),
            name=f"{name.lstrip('/')}: segmentation",
            hardware_id=name,
            message=" | ".join(map(str, diagnostics)) or state,
            values=[KeyValue(key=key, value=value) for key, value in (figures or {}).items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _image_topics(self, pipeline: Pipeline) -> list[str]:
        return [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if {IMAGE, COMPRESSED_IMAGE} & set(types)
            and topic not in pipeline.publishers.topics
            and self._node.count_publishers(topic)
        ]


def _output_faults(pipeline: Pipeline, now: float) -> Iterator[Diagnostic]:
    if (busy := pipeline.worker.busy_for) > _SLOW_CALL:
        detail = f"one frame has taken {busy:.0f} s so far. Try a smaller model or input_size."
        yield Diagnostic("Back end is stalled", detail)
    subscribed, statistics = pipeline.publishers.subscribed(), pipeline.statistics
    names = [output.name for output in subscribed]
    blocked = [f"~/{output.name}" for output in subscribed if output.needs_calibration]
    waiting = blocked + ["the centroids of ~/summary"] * ("summary" in names)
    has_frames = statistics.valid_depth.values(now)
    if waiting and has_frames and statistics.uncalibrated_for(now) > SILENCE_TIMEOUT:
        inputs = pipeline.inputs
        if calibration := inputs.tracker.calibration("color", inputs.is_rectified):
            why = f"the one that has come cannot be used ({calibration})"
        else:
            why = inputs.tracker.errors.get("color", "nothing has come")
        topic = inputs.infos["color"].topic
        detail = f"{', '.join(waiting)} must wait for {topic}: {why}. Remap color/camera_info."
        yield Diagnostic("No calibration", detail, is_error=bool(blocked))
    if waiting and _GAZEBO_SENSOR.fullmatch(statistics.frame_id):
        detail = (
            f"images come in {statistics.frame_id}, which looks like a Gazebo sensor's own frame. "
            "Points have z ahead, and would show above the robot. Set its <optical_frame_id>."
        )
        yield Diagnostic("Frame is not optical", detail, is_error=False)
    yield from pipeline.stream.warnings
    if pipeline.stream.segmenter.warning:
        yield pipeline.stream.segmenter.warning
    if "mask" in names and not pipeline.stream.mask_ids:
        yield Diagnostic("Mask is empty", "no class is chosen. Set mask_classes.", is_error=False)


def _figures(pipeline: Pipeline, now: float) -> dict[str, str]:
    def quantile(meter: Meter, share: float, scale: float = 1000, digits: int = 1) -> str:
        values = meter.values(now)
        return f"{scale * values[int(share * len(values))]:.{digits}f}" if values else ""

    offset, statistics = pipeline.pairer.measured_offset(), pipeline.statistics
    stream, images = pipeline.stream, pipeline.inputs.images
    guide_age, guide_rate = (
        stream.guide.activity() if stream.guide and statistics.delay.rate(now) else (math.inf, 0.0)
    )
    return {
        "backend": stream.segmenter.backend,
        "model": stream.description,
        "guide_rate_hz": f"{guide_rate:.1f}",
        "guide_age_ms": f"{1000 * guide_age:.0f}" if guide_age < math.inf else "",
        "color_rate_hz": f"{images['color'].meter.rate(now):.1f}",
        "depth_rate_hz": f"{images['depth'].meter.rate(now):.1f}",
        "output_rate_hz": f"{statistics.delay.rate(now):.1f}",
        "delay_ms": quantile(statistics.delay, 0.5),
        "delay_p95_ms": quantile(statistics.delay, 0.95),
        "processing_ms": quantile(statistics.processing, 0.5),
        "valid_depth_share": quantile(statistics.valid_depth, 0.5, scale=1, digits=2),
        "depth_alignment": statistics.alignment,
        "stamp_offset_ms": "" if offset is None else f"{offset / 1e6:.1f}",
        **stream.spatial.diagnostics(),
        "pairs": str(statistics.pairs.count),
        "labelled": str(statistics.delay.count),
        "dropped_unpaired": str(pipeline.pairer.unpaired),
        "dropped_busy": str(pipeline.worker.replaced),
        "dropped_rate_limit": str(statistics.dropped_rate_limit),
        "dropped_unusable": str(statistics.dropped_unusable),
    }
