"""Replay a bag through the live node, and score what the node really published."""

import tempfile
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np
import zstandard

from urnet_ros.camera.decode import decode_labels
from urnet_ros.camera.pairing import stamp_of
from urnet_ros.data.bags.bag_recording import BagRecording
from urnet_ros.data.bags.message_types import IMAGE, LABEL_SET
from urnet_ros.data.bags.reader import Record
from urnet_ros.evaluation.class_mapping import ClassMapping
from urnet_ros.evaluation.scores import Evaluation, Scores
from urnet_ros.labels.label_set import LabelSet, Segmentation
from urnet_ros.labels.regrouping import load_regrouping
from urnet_ros.ros.clients.bag_player import Player
from urnet_ros.ros.clients.session import Session
from urnet_ros.ros.messages import message_class
from urnet_ros.ros.node.publishers import LATCHED_QOS
from urnet_ros.utils.parallel import with_progress

_OUTPUTS = ("labels", "confidence")
_START_TIME = 600  # seconds; a first start compiles the model
_ANSWER_TIME = 15
_SETTLE_TIME = 0.5  # discovery finishes on the node's side a little after ours


@dataclass(frozen=True)
class Playback:
    """How to play, and what the node was told to run."""

    rate: float = 1.0
    wait: bool = False  # for each answer, so that nothing is dropped
    model: str = "urnet-t"
    label_set: str | None = None

    def __post_init__(self) -> None:
        if not 0.001 <= self.rate <= 1000:
            raise ValueError(f"the rate is {self.rate:g}; expected 0.001 to 1000")


def node_parameters(recording: BagRecording, model: dict[str, Any]) -> dict[str, Any]:
    """Have the node pair as the recording does, and run the Segmenter of these keywords."""
    names = {"threshold": "confidence_threshold"}
    return {
        **{names.get(key, key): value for key, value in model.items() if value is not None},
        "use_sim_time": True,
        "max_stamp_gap": recording.max_stamp_gap,
        "depth_stamp_offset": recording.reading.depth_stamp_offset,
    }


def replay(session: Session, recording: BagRecording, playback: Playback) -> Evaluation:
    """Play the bag; score afterwards, so that scoring takes no processor time from the node."""
    with tempfile.TemporaryFile() as spool:
        player, heard = Player(session, recording), _Listener(session, spool)
        if not session.spin(_START_TIME, lambda: heard.is_ready() and player.is_heard()):
            raise OSError(f"the node was not ready after {_START_TIME} s")
        scores = Scores(heard.classes, _truth(recording, heard.classes, playback))
        session.spin(_SETTLE_TIME)
        sent: dict[int, deque[float]] = defaultdict(deque)

        def on_pair(stamp: int) -> float:
            sent[stamp].append(start := time.monotonic())
            if not playback.wait:
                return 0.0
            session.spin(_ANSWER_TIME, lambda: heard.count(stamp) >= len(sent[stamp]))
            return time.monotonic() - start

        player.play(playback.rate, on_pair)
        if last := max(sent, key=lambda stamp: sent[stamp][-1], default=None):
            session.spin(_ANSWER_TIME, lambda: heard.count(last))
        pairs = _score(recording, heard, sent, scores)
    delays = np.array(scores.series["delay_ms"])
    summary = {
        "source": str(recording.path),
        "model": f"{playback.model} in the live node",
        "playback": f"{playback.rate:g} times the recorded speed" + ", waiting" * playback.wait,
        **scores.summary(),
        **recording.summary(),
        "dropped": pairs - scores.frames,
        "delay_ms": float(np.median(delays)),
        "delay_p95_ms": float(np.percentile(delays, 95)),
        "delay_max_ms": float(delays.max()),
    }
    return Evaluation(summary, scores)


class _Listener:
    """Keeps the node's outputs on disk, by stamp, with the time at which each arrived."""

    def __init__(self, session: Session, spool: IO[bytes]) -> None:
        self.classes = LabelSet((), ())
        self._spool, self._client = spool, session.client
        self._kept: dict[tuple[str, int], deque[tuple[float, int, int]]] = defaultdict(deque)
        subscribe = session.client.create_subscription
        subscribe(message_class(LABEL_SET), "urnet/classes", self._on_classes, LATCHED_QOS)
        self._topics = [
            subscribe(
                message_class(IMAGE), f"urnet/{x}", partial(self._keep, x), 100, raw=True
            ).topic_name
            for x in _OUTPUTS
        ]

    def is_ready(self) -> bool:
        return bool(self.classes.names) and all(map(self._client.count_publishers, self._topics))

    def count(self, stamp: int) -> int:
        return min(len(self._kept.get((name, stamp), ())) for name in _OUTPUTS)

    def take(self, stamp: int) -> tuple[Segmentation, float]:
        """Give the oldest result with this stamp, and when its labels arrived."""
        entries = [self._kept[name, stamp].popleft() for name in _OUTPUTS]
        return Segmentation(*(self._read(*entry[1:]) for entry in entries)), entries[0][0]

    def _read(self, start: int, size: int) -> np.ndarray:
        self._spool.seek(start)
        return decode_labels(_image(zstandard.decompress(self._spool.read(size))))

    def _keep(self, name: str, data: bytes) -> None:
        arrival, start = time.monotonic(), self._spool.tell()
        size = self._spool.write(zstandard.compress(data, level=-1))
        self._kept[name, stamp_of(_image(data))].append((arrival, start, size))

    def _on_classes(self, message: Any) -> None:
        colors = tuple((x.red, x.green, x.blue) for x in message.classes)
        self.classes = LabelSet(tuple(x.name for x in message.classes), colors)


def _image(data: bytes) -> Any:
    return Record("the node's output", IMAGE, 0, data).message()


def _truth(recording: BagRecording, classes: LabelSet, playback: Playback) -> ClassMapping | None:
    if not recording.has_truth:
        return None
    own, targets = classes, tuple(range(len(classes.names)))
    if playback.label_set:
        from urnet_ros.runtime.weights import read_info  # loads torch

        own = read_info(playback.model).label_set
        targets = load_regrouping(playback.label_set, own).targets
    merged = dict(zip(own.names, targets, strict=True))
    return ClassMapping(recording.truth_classes, classes, merged)


def _score(
    recording: BagRecording, heard: _Listener, sent: dict[int, deque[float]], scores: Scores
) -> int:
    """Score the frames that came back, and count all that could have."""
    pairs = 0
    for frame in with_progress(recording.frames(), recording.expected, "Scoring"):
        pairs += 1
        if heard.count(frame.stamp) and sent[frame.stamp]:
            result, arrival = heard.take(frame.stamp)
            scores.add(frame, result)
            scores.series["delay_ms"].append(1000 * (arrival - sent[frame.stamp].popleft()))
    if not scores.frames:
        raise ValueError(f"the node labelled none of {pairs} pairs; its own message says why")
    return pairs
