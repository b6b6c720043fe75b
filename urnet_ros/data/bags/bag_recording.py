"""A bag as a recording, through the node's own pairing, decoding and check."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from urnet_ros.camera.camera_setup import CameraSetup, Remedies, SetupTracker
from urnet_ros.camera.check import decode_and_check
from urnet_ros.camera.decode import decode_labels
from urnet_ros.camera.encode import CAMERA_INFO
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND, Pair, Pairer, stamp_of
from urnet_ros.data.bags import realsense_viewer
from urnet_ros.data.bags.ground_truth import TruthStream, truth_classes
from urnet_ros.data.bags.metadata import METADATA
from urnet_ros.data.bags.reader import Bag, Record, deserialize
from urnet_ros.data.bags.topics import choose_topics, static_tf_topics
from urnet_ros.data.recording import Loader, ReadOptions, Recording
from urnet_ros.utils.errors import error_prefix

logger = logging.getLogger(__name__)

_REMEDIES = Remedies(
    alignment="Choose an aligned topic with --depth; or record one (RealSense: "
    "align_depth.enable:=true), or both camera_info topics and /tf_static",
    depth_scale="--depth-scale gives the metres in one unit: 0.001 for millimetres",
)
_FRAMES_FOR_RATE = 15
_MILLISECOND = SECOND / 1000
_VIEWER_STAMP_GAP = 0.2  # Its two sensors run free, so the pairer's half a frame is the only limit.


class BagRecording(Recording):
    """Every pair of a bag's colour and depth images."""

    bag: Bag

    def __init__(self, bag: Bag, options: ReadOptions) -> None:
        super().__init__(bag.path, options)
        self.bag = bag
        self.inputs += [*bag.metadata.files, bag.path / METADATA]
        with error_prefix(bag.path):
            self.topics = topics = choose_topics(bag, options)
            self.is_rectified = options.is_rectified(topics.color)
            self.depth_scale = options.depth_scale or realsense_viewer.depth_scale(
                bag, topics.depth
            )
            pose = realsense_viewer.depth_to_color(bag, topics.color, topics.depth)
            self._base = CameraSetup(None, None, pose, self.depth_scale, remedies=_REMEDIES)
            self._tracker = SetupTracker(partial(deserialize, CAMERA_INFO))
            for record in bag.records(static_tf_topics(bag)):
                self._tracker.transforms.add(record.message())
            self._start_pass()
            firsts = zip(*(bag.records([topic]) for topic in topics[:2]), strict=False)
            self.check_first_frame(partial(self._load_first, *records) for records in firsts)
        self.expected = min(bag.topics[topic].msgcount for topic in topics[:2])
        self.fps = self._first_rate() or options.fps
        self.has_truth = topics.truth is not None
        if topics.truth:
            self.truth_classes, self._truth_ids = truth_classes(bag, topics.truth, options)

    def new_pairer(self) -> Pairer:
        """Make a pairer with this recording's limits."""
        if realsense_viewer.stream_of(self.topics.color):
            return self.options.pairer(_VIEWER_STAMP_GAP)
        return self.options.pairer()

    def loaders(self) -> Iterator[Loader]:
        self._start_pass()
        truth, suspects = TruthStream(self.bag, self.topics.truth), []
        for (recorded, color), (_, depth) in self._pairs():
            pair, stamp = Pair(color, depth), stamp_of(color)
            setup = self._tracker.setup(self._base, pair, self.is_rectified)
            yield partial(self._load, len(self._stamps), pair, setup, recorded, truth.at(stamp))
            self._stamps.append(stamp)
            self._gaps.append(stamp_of(depth) - stamp)
            if len(self._stamps) % _FRAMES_FOR_RATE == 1:
                suspects.append(self._pairer.offset_to_neighbour())
        self._truth_used = truth.used
        if not self._stamps:
            raise ValueError(f"{self.path}: {self._why_no_pairs()}")
        suspects.append(self._pairer.offset_to_neighbour())
        # A recorder may stall on one topic for a while; wrong stamps are wrong throughout.
        if offset := sorted(suspects, key=abs)[len(suspects) // 2]:
            self._arrival_offset = offset
            logger.warning(
                f"warning: {self.path}: Stamps are offset: depth is stamped "
                f"{abs(offset) / _MILLISECOND:.0f} ms {'later' if offset > 0 else 'earlier'} than "
                "the colour recorded with it, so frames may have the wrong partner. Unless the "
                "recorder was that late with one of them, "
                f"pass --depth-stamp-offset {offset / SECOND:.3f}"
            )

    def summary(self) -> dict[str, Any]:
        pairer, steps = self._pairer, np.diff(self._stamps)
        found: dict[str, Any] = {
            "topics": {role: name for role, name in self.topics._asdict().items() if name},
            "pairs": pairer.paired,
            "unpaired_color": pairer.unpaired,
            "unpaired_depth": pairer.depth.received - pairer.paired,
            **super().summary(),
        }
        if (steps > 0).any():
            found["pair_rate_hz"] = float(SECOND / steps[steps > 0].mean())
            found["longest_gap_ms"] = float(steps.max() / _MILLISECOND)
        if self._gaps:
            found["stamp_offset_ms"] = (
                float(self._arrival_offset or np.median(self._gaps)) / _MILLISECOND
            )
            found["largest_stamp_offset_ms"] = (
                max(self._arrival_offset, *self._gaps, key=abs) / _MILLISECOND
            )
        if self.topics.truth:
            found["unpaired_truth"] = self.bag.topics[self.topics.truth].msgcount - self._truth_used
        return found

    def _start_pass(self) -> None:
        """A calibration holds from the start, even if the recorder caught it after some frames."""
        self._pairer = self.new_pairer()
        self._stamps: list[int] = []
        self._gaps: list[int] = []
        self._truth_used = self._arrival_offset = 0
        for topic in filter(None, (self.topics.color_info, self.topics.depth_info)):
            self._add_info(next(self.bag.records([topic])))

    def _add_info(self, record: Record) -> None:
        for role, topic in (("color", self.topics.color_info), ("depth", self.topics.depth_info)):
            if record.topic == topic:
                self._tracker.add_info(role, bytes(record.data))

    def _pairs(self) -> Iterator[Pair]:
        """Each half of a pair is its time of recording and its message."""
        topics, pairer = self.topics, self._pairer
        adds = {topics.color: pairer.add_color, topics.depth: pairer.add_depth}
        for record in self.bag.records(filter(None, [*adds, topics.color_info, topics.depth_info])):
            if record.topic not in adds:
                self._add_info(record)
                continue
            try:
                message = record.message()
            except ValueError as error:
                self.skip(ValueError(f"{self.path}: {error}"))
                continue
            yield from adds[record.topic](stamp_of(message), (record.time, message), record.time)
        yield from pairer.flush()

    def _load(self, index: int, pair: Pair, setup: CameraSetup, recorded: int, truth: Any) -> Frame:
        seconds = "{}.{:09}".format(*divmod(stamp_of(pair.color), SECOND))
        with error_prefix(f"{self.path}, frame {index} (stamp {seconds})"):
            frame = decode_and_check(pair, setup)
            labels = None if truth is None else self._truth_ids(decode_labels(truth))
        return replace(frame, name=f"{index:06}_{seconds}", recorded=recorded, truth=labels)

    def _load_first(self, color: Record, depth: Record) -> Frame:
        """Check the first images, paired or not, and warn of what the check cannot know."""
        pair = Pair(color.message(), depth.message())
        setup = self._tracker.setup(self._base, pair, self.is_rectified)
        with error_prefix(f"{color.topic} and {depth.topic}"):
            frame = decode_and_check(pair, setup)
        for role, error in self._tracker.errors.items():
            logger.warning("warning: the %s camera_info is ignored: %s", role, error)
        if not (frame.calibration and setup.depth) and frame.frame_id != pair.depth.header.frame_id:
            logger.warning(
                "warning: colour is in the frame '%s' and depth in '%s', and without both "
                "calibrations their alignment cannot be checked",
                *(image.header.frame_id for image in pair),
            )
        return frame

    def _first_rate(self) -> float:
        """Estimate the colour camera's rate from its first frames."""
        first = islice(self.bag.records([self.topics.color]), _FRAMES_FOR_RATE)
        steps = np.diff([record.time for record in first])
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
