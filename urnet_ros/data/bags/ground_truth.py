"""A bag's ground-truth label images, and the names of their classes."""

from pathlib import Path
from posixpath import dirname
from typing import Any

from urnet_ros.camera.pairing import SECOND, stamp_of
from urnet_ros.data.bags.reader import Bag
from urnet_ros.data.bags.topics import base_topic
from urnet_ros.data.layouts.common import LabelIds
from urnet_ros.data.layouts.lists import read_classes
from urnet_ros.data.recording import ReadOptions
from urnet_ros.labels.label_set import UNLABELLED
from urnet_ros.stream.outputs import LABEL_INFO, LABEL_SET

_TOLERANCE = SECOND // 200  # less than half a frame at 90 Hz
_VISION_MSGS_UNLABELLED = {255, 65535}


class TruthStream:
    """Looks up label images by stamp. It reads separately, so truth may be sparse or late."""

    def __init__(self, bag: Bag, topic: str | None) -> None:
        self._messages = (record.message() for record in bag.records([topic] if topic else []))
        self._next = next(self._messages, None)
        self.used = 0

    def at(self, stamp: int) -> Any:
        """Give the message for a colour stamp, or None. Stamps are asked for in order."""
        while self._next is not None and stamp_of(self._next) < stamp - _TOLERANCE:
            self._next = next(self._messages, None)
        if self._next is None or stamp_of(self._next) > stamp + _TOLERANCE:
            return None
        found, self._next = self._next, next(self._messages, None)
        self.used += 1
        return found


def truth_classes(
    bag: Bag, truth: str, options: ReadOptions
) -> tuple[tuple[str, ...] | None, LabelIds]:
    """Give the truth's class names, if they are known, and what numbers its ids from 0."""
    if options.truth_classes:
        classes, ids = read_classes(Path(options.truth_classes), [options.ignore_id])
        return classes.names, ids
    named = _published_names(bag, truth)
    ignored = {options.ignore_id, *(_VISION_MSGS_UNLABELLED - named.keys())}
    if not named:
        return None, LabelIds({i: i for i in range(UNLABELLED)}, sorted(ignored))
    kept = [stored for stored in sorted(named) if stored not in ignored][:UNLABELLED]
    ids = LabelIds({stored: i for i, stored in enumerate(kept)}, sorted(ignored))
    return tuple(named[stored] for stored in kept), ids


def _published_names(bag: Bag, truth: str) -> dict[int, str]:
    """Read a LabelSet or LabelInfo topic in the labels' namespace, if there is one."""
    namespace = dirname(base_topic(truth))
    beside = [x for x in bag.topics_of(LABEL_SET, LABEL_INFO) if dirname(x) == namespace][:1]
    for topic, message in bag.first(beside).items():
        if bag.topics[topic].msgtype == LABEL_SET:
            return {entry.id: entry.name for entry in message.classes}
        return {entry.class_id: entry.class_name for entry in message.class_map}
    return {}
