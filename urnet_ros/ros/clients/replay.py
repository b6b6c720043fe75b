"""Replay a bag through the live node, and score what the node really published."""

import tempfile
import time
from collections import defaultdict, deque
from dataclasses import asdict, dataclass
from functools import partial
from typing import IO, Any

import numpy as np
import zstandard

from urnet_ros.camera.decode import decode_labels
from urnet_ros.camera.encode import IMAGE
from urnet_ros.data.bags.bag_recording import BagRecording
from urnet_ros.data.bags.reader import deserialize
from urnet_ros.evaluation.class_mapping import ClassMapping
from urnet_ros.evaluation.scores import Evaluation, Scores
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.labels.regrouping import load_regrouping
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.ros.clients.bag_player import BagPlayer
from urnet_ros.ros.clients.camera_publisher import serialised_stamp
from urnet_ros.ros.clients.node_status import START_TIMEOUT, NodeStatus
from urnet_ros.ros.clients.session import Session
from urnet_ros.ros.messages import message_class
from urnet_ros.runtime.model_options import ModelOptions
from urnet_ros.runtime.weights import read_info
from urnet_ros.utils.parallel import with_progress

_OUTPUTS = ("labels", "confidence")
_ANSWER_TIMEOUT = 15
_SETTLE_TIME = 0.3  # discovery finishes on the node's side a little after ours


@dataclass(frozen=True)
class Playback:
    """What the node was told to run, and how to play."""

    model: ModelOptions
    rate: float = 1.0
    wait: bool = False  # for each answer, so that nothing is dropped


def node_parameters(model: ModelOptions, threshold: float) -> dict[str, Any]:
    """The parameters to start a node with. The player sets those that depend on the bag."""
    return asdict(model) | {"confidence_threshold": threshold, "use_sim_time": True}


def replay(session: Session, recording: BagRecording, playback: Playback) -> Evaluation:
    """Play the bag; score afterwards, so that scoring takes no processor time from the node."""
    with tempfile.TemporaryFile() as file:
        player, received = BagPlayer(session, recording), _OutputRecorder(session, file)
        node = NodeStatus(session)
        session.set_parameters(player.node_parameters())
        if not session.spin(
            START_TIMEOUT, lambda: received.is_connected() and player.camera.is_connected()
        ):
            raise OSError(f"the node does not subscribe to the bag's topics: {node.message}")
        scores = Scores(node.label_set, _truth(recording, node.label_set, playback.model))
        session.spin(_SETTLE_TIME)
        player.send_calibration()
        session.spin(_SETTLE_TIME)
        sent: dict[int, deque[float]] = defaultdict(deque)

        def wait_for_answer(stamp: int) -> None:
            refused = node.figures["dropped_unusable"]
            session.spin(
                _ANSWER_TIMEOUT,
                lambda: (
                    received.count(stamp) >= len(sent[stamp])
                    or node.figures["dropped_unusable"] != refused
                ),
            )

        def on_pair(stamp: int) -> float:
            sent[stamp].append(start := time.monotonic())
            if playback.wait:
                wait_for_answer(stamp)
            return time.monotonic() - start

        player.play(playback.rate, on_pair)
        if last := max(sent, key=lambda stamp: sent[stamp][-1], default=None):
            session.spin(
                _ANSWER_TIMEOUT,
                lambda: received.count(last) or int(node.figures["dropped_unusable"]) >= len(sent),
            )
        pairs = _score(recording, received, sent, scores)
    if not scores.frames:
        raise ValueError(f"the node labelled none of {pairs} pairs. {node.message}")
    delays = np.array(scores.series["delay_ms"])
    summary = {
        "source": str(recording.path),
        "model": f"{node.figures['model']}, in the live node",
        "playback": f"{playback.rate:g} times the recorded speed" + ", waiting" * playback.wait,
        **scores.summary(),
        **recording.summary(),
        "dropped": pairs - scores.frames,
        "delay_ms": float(np.median(delays)),
        "delay_p95_ms": float(np.percentile(delays, 95)),
        "delay_max_ms": float(delays.max()),
    }
    return Evaluation(summary, scores)


class _OutputRecorder:
    """Keeps the node's outputs on disk, by stamp, with the time at which each arrived."""

    def __init__(self, session: Session, file: IO[bytes]) -> None:
        self._file, self._client = file, session.client
        self._stored: dict[tuple[str, int], deque[tuple[float, int, int]]] = defaultdict(deque)
        subscribe = session.client.create_subscription
        self._topics = [
            subscribe(
                message_class(IMAGE), f"urnet/{x}", partial(self._store, x), 100, raw=True
            ).topic_name
            for x in _OUTPUTS
        ]

    def is_connected(self) -> bool:
        return all(map(self._client.count_publishers, self._topics))

    def count(self, stamp: int) -> int:
        return min(len(self._stored.get((name, stamp), ())) for name in _OUTPUTS)

    def take(self, stamp: int) -> tuple[Segmentation, float]:
        """Give the oldest result with this stamp, and when its labels arrived."""
        entries = [self._stored[name, stamp].popleft() for name in _OUTPUTS]
        return Segmentation(*(self._read(*entry[1:]) for entry in entries)), entries[0][0]

    def _read(self, start: int, size: int) -> np.ndarray:
        self._file.seek(start)
        return decode_labels(deserialize(IMAGE, zstandard.decompress(self._file.read(size))))

    def _store(self, name: str, data: bytes) -> None:
        arrival, start = time.monotonic(), self._file.tell()
        size = self._file.write(zstandard.compress(data, level=-1))
        self._stored[name, serialised_stamp(data)].append((arrival, start, size))


def _truth(recording: BagRecording, classes: LabelSet, model: ModelOptions) -> ClassMapping | None:
    if not recording.has_truth:
        return None
    own, targets = classes, tuple(range(len(classes.names)))
    if model.label_set:
        own = read_info(model.model).label_set
        targets = load_regrouping(model.label_set, own).targets
    merged = dict(zip(own.names, targets, strict=True))
    return ClassMapping(recording.truth_classes, classes, merged)


def _score(
    recording: BagRecording,
    received: _OutputRecorder,
    sent: dict[int, deque[float]],
    scores: Scores,
) -> int:
    """Score the frames that came back, and count all that could have."""
    pairs = 0
    for frame in with_progress(recording.frames(), recording.expected, "Scoring"):
        pairs += 1
        if received.count(frame.stamp) and sent[frame.stamp]:
            result, arrival = received.take(frame.stamp)
            scores.add(frame, result)
            scores.series["delay_ms"].append(1000 * (arrival - sent[frame.stamp].popleft()))
    return pairs
