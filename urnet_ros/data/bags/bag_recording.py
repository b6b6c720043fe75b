"""A bag as a recording, through the node's own decoding and pairing."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from urnet_ros.camera.calibration import Calibration, misalignment
from urnet_ros.camera.decode import decode_color, decode_depth, decode_labels
from urnet_ros.camera.depth import rescaled
from urnet_ros.camera.pairing import MAX_GAP, SECOND, Pairer, stamp_of
from urnet_ros.data.alignment import Aligner
from urnet_ros.data.bags import extrinsics
from urnet_ros.data.bags.ground_truth import TruthStream, truth_classes
from urnet_ros.data.bags.metadata import METADATA
from urnet_ros.data.bags.reader import Bag
from urnet_ros.data.bags.topics import choose_topics
from urnet_ros.data.images import error_prefix
from urnet_ros.data.recording import Frame, ReadOptions, Recording

logger = logging.getLogger(__name__)

_ADVICE = (
    "Choose an aligned topic with --depth; or record one (RealSense: align_depth.enable:=true), "
    "or both camera_info topics and /tf_static"
)
_GLANCE = 15  # frames that are looked at before the work starts
_MILLISECOND = SECOND / 1000


class _Received(NamedTuple):
    time: int
    message: Any


class BagRecording(Recording):
    """Every pair of a bag's colour and depth images."""

    bag: Bag

    def __init__(self, bag: Bag, reading: ReadOptions) -> None:
        super().__init__(bag.path, reading)
        self.bag = bag
        self.inputs += [*bag.layout.files, bag.path / METADATA]
        with error_prefix(bag.path):
            self.topics = topics = choose_topics(bag, reading)
            first = bag.first(topic for topic in topics if topic)
            self.calibration = _calibration(topics.color_info, topics.color, first)
            self._align = self._aligner(_calibration(topics.depth_info, topics.color, first), first)
            self.depth_scale = reading.depth_scale
            if self.depth_scale is None:
                self.depth_scale = extrinsics.viewer_depth_scale(bag, topics.depth)
            self._check_first_frames()
        self.expected = min(bag.topics[topic].msgcount for topic in topics[:2])
        self.fps = self._first_rate() or reading.fps
        self.has_truth = topics.truth is not None
        if topics.truth:
            self.truth_classes, self._truth_ids = truth_classes(bag, topics.truth, reading)
        # The Viewer's two sensors run free, so the pairer's half a frame is the only limit.
        usual_gap = 0.2 if extrinsics.viewer_stream(topics.color) else MAX_GAP / SECOND
        self.max_stamp_gap = usual_gap if reading.max_stamp_gap is None else reading.max_stamp_gap
        self._start_pass()

    def new_pairer(self) -> Pairer:
        """Make a pairer with this recording's limits."""
        return self.reading.pairer(self.max_stamp_gap)

    def loaders(self) -> Iterator[Callable[[], Frame]]:
        self._start_pass()
        truth = TruthStream(self.bag, self.topics.truth)
        for color, depth in self._pairs():
            stamp = stamp_of(color.message)
            self._stamps.append(stamp)
            self._gaps.append(stamp_of(depth.message) - stamp)
            yield partial(self._load, len(self._stamps) - 1, color, depth, truth.at(stamp))
        self._truth_used = truth.used
        if not self._stamps:
            raise ValueError(f"{self.path}: {self._why_no_pairs()}")

    def aligned_depth(self, message: Any) -> np.ndarray:
        """Decode a depth message, in the right unit and on the colour image's pixels."""
        return self._align(self._depth(message), self._size)

    def summary(self) -> dict[str, Any]:
        pairer, steps = self._pairer, np.diff(self._stamps)
        found: dict[str, Any] = {
            "topics": {role: name for role, name in self.topics._asdict().items() if name},
            "pairs": pairer.paired,
            "unpaired_color": pairer.unpaired,
            "unpaired_depth": pairer.depth.received - pairer.paired,
            "skipped": self.skipped,
            "depth_registered": self._align.registers,
        }
        if (steps > 0).any():
            found["pair_rate_hz"] = float(SECOND / steps[steps > 0].mean())
            found["longest_gap_ms"] = float(steps.max() / _MILLISECOND)
        if self._gaps:
            found["stamp_offset_ms"] = float(np.median(self._gaps) / _MILLISECOND)
            found["largest_stamp_offset_ms"] = max(self._gaps, key=abs) / _MILLISECOND
        if self.topics.truth:
            found["unpaired_truth"] = self.bag.topics[self.topics.truth].msgcount - self._truth_used
        return found

    def _start_pass(self) -> None:
        self._pairer = self.new_pairer()
        self._stamps: list[int] = []
        self._gaps: list[int] = []
        self._truth_used = 0

    def _pairs(self) -> Iterator[tuple[_Received, _Received]]:
        adds = {
            self.topics.color: self._pairer.add_color,
            self.topics.depth: self._pairer.add_depth,
        }
        for record in self.bag.records(adds):
            try:
                message = record.message()
            except ValueError as error:
                self.skip(ValueError(f"{self.path}: {error}"))
                continue
            received = _Received(record.time, message)
            yield from adds[record.topic](stamp_of(message), received, record.time)
        yield from self._pairer.flush()

    def _load(self, index: int, color: _Received, depth: _Received, truth: Any) -> Frame:
        header, stamp = color.message.header, stamp_of(color.message)
        seconds = f"{stamp // SECOND}.{stamp % SECOND:09}"
        with error_prefix(f"{self.path}, frame {index} (stamp {seconds})"):
            rgb = decode_color(color.message)
            aligned = self._align(self._depth(depth.message), rgb.shape[:2])
            labels = None if truth is None else self._truth_ids(decode_labels(truth))
        name = f"{index:06}_{seconds}"
        return Frame(name, rgb, aligned, stamp, color.time, header.frame_id, labels)

    def _depth(self, message: Any) -> np.ndarray:
        depth = decode_depth(message)
        return depth if self.depth_scale is None else rescaled(depth, self.depth_scale)

    def _aligner(self, depth: Calibration | None, first: dict[str, Any]) -> Aligner:
        color, topics = self.calibration, self.topics
        frames = [first[topic].header.frame_id for topic in topics[:2]]
        pose = extrinsics.viewer_pose(self.bag, topics.color, topics.depth)
        if color and depth and pose is None and misalignment(color, depth):
            pose = extrinsics.static_pose(self.bag, *frames)
        if not (color and depth) and frames[0] != frames[1]:
            logger.warning(
                "warning: colour is in the frame '%s' and depth in '%s', and without both "
                "calibrations their alignment cannot be checked",
                *frames,
            )
        return Aligner(color, depth, pose, _ADVICE)

    def _check_first_frames(self) -> None:
        """Fail before a model is loaded if the topics are of the wrong kind or unaligned."""
        self._size = self._first_image(self.topics.color, decode_color).shape[:2]
        depth = self._first_image(self.topics.depth, self._depth)
        self.alters_depth = self._align(depth, self._size) is not depth or bool(self.depth_scale)

    def _first_image(self, topic: str, decode: Callable[[Any], np.ndarray]) -> np.ndarray:
        for record in islice(
            self.bag.records([topic]), _GLANCE if self.reading.skip_bad_frames else 1
        ):
            try:
                return decode(record.message())
            except ValueError as error:
                failure = f"{topic}: {error}"
        raise ValueError(failure)

    def _first_rate(self) -> float:
        """Estimate the colour camera's rate from its first frames."""
        steps = np.diff([x.time for x in islice(self.bag.records([self.topics.color]), _GLANCE)])
        return float(SECOND / steps.mean()) if steps.any() else 0.0

    def _why_no_pairs(self) -> str:
        pairer = self._pairer
        counts = f"{pairer.color.received} colour and {pairer.depth.received} depth images"
        if pairer.color.repeats or pairer.depth.repeats:
            return f"none of {counts} pair up: their stamps do not advance"
        offset = (pairer.measured_offset() or 0) / SECOND
        return (
            f"none of {counts} pair up: depth is stamped {offset * 1000:.0f} ms after colour. "
            f"If they show the same moments, pass --depth-stamp-offset {offset:.3f}"
        )


def _calibration(topic: str | None, color: str, first: dict[str, Any]) -> Calibration | None:
    try:
        return Calibration.from_camera_info(first[topic], color) if topic else None
    except ValueError as error:  # all zeros is how a driver says 'not calibrated'
        logger.warning("warning: %s is ignored: %s", topic, error)
        return None
