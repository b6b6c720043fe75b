"""Write a ROS 2 bag of any storage and format version."""

import logging
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from rosbags import interfaces, rosbag2

from urnet_ros.data.bags.message_types import typestore
from urnet_ros.data.bags.reader import Bag, Record
from urnet_ros.data.bags.storage import URI_SYNTAX, uri_safe_path
from urnet_ros.data.output_marks import BAG_WRITER

logger = logging.getLogger(__name__)

_VERSIONS = range(4, 10)  # before 4, paths were relative to the bag's parent
_STORAGES = {"mcap": rosbag2.StoragePlugin.MCAP, "sqlite3": rosbag2.StoragePlugin.SQLITE3}
_NOT_IN_NAMES = re.compile(r"[^\w/]", re.ASCII)  # the RealSense Viewer's topics have spaces
_DEFAULT_TIME = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    1,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    _DEFAULT_TIME,
    _DEFAULT_TIME,
    interfaces.QosLiveliness.AUTOMATIC,
    _DEFAULT_TIME,
    False,
)


class _NoHash(str):
    """The empty type hash of a Humble bag or an MCAP file, which rosbags takes only if true."""

    def __bool__(self) -> bool:
        return True


class BagWriter:
    """Takes records in the order of their times."""

    def __init__(self, writer: rosbag2.Writer) -> None:
        self._writer = writer
        self._connections: dict[str, interfaces.Connection] = {}

    def write(self, record: Record, latched: bool = False) -> None:
        """Write a message of a built-in type, or of a topic that `adopt` declared."""
        if record.topic not in self._connections:
            qos = [_LATCHED] if latched else []
            self._add(record.topic, record.type, typestore=typestore(), offered_qos_profiles=qos)
        self._writer.write(self._connections[record.topic], record.time, record.data)

    def adopt(self, bag: Bag) -> list[str]:
        """Declare another bag's topics as it has them, and list those that can be copied."""
        stored = {name: topic for name, topic in bag.topics.items() if name not in bag.parts}
        for name, topic in stored.items():
            options = _ros1_options(bag, topic) if bag.ros1 else _ros2_options(topic)
            if options:
                self._add(name, topic.msgtype, **options)
        if left := [name for name in stored if name not in self._connections]:
            logger.warning(
                "warning: not copied, as their types differ in ROS 2: %s", ", ".join(left)
            )
        return [name for name in bag.topics if name in self._connections]

    def _add(self, topic: str, type_: str, **options: Any) -> None:
        added = self._writer.add_connection(_NOT_IN_NAMES.sub("_", topic), type_, **options)
        plain = added._replace(digest=str(added.digest))  # YAML cannot hold a `_NoHash`
        self._connections[topic] = self._writer.connections[-1] = plain


@contextmanager
def write_bag(path: Path, storage: str, version: int) -> Iterator[BagWriter]:
    """Create the bag `path`, in a folder that holds nothing else of that name."""
    if storage not in _STORAGES:
        raise ValueError(f"the storage is '{storage}'; expected {' or '.join(_STORAGES)}")
    with uri_safe_path(path.parent) as parent:
        plain = parent / URI_SYNTAX.sub("_", path.name)
        writer = rosbag2.Writer(plain, version=9, storage_plugin=_STORAGES[storage])
        # rosbags offers only 8 and 9. Up to 8 a version only adds keys, which older readers ignore.
        writer.version = cast(Any, min(max(version, _VERSIONS[0]), _VERSIONS[-1]))
        for key, value in BAG_WRITER.items():
            writer.set_custom_data(key, value)
        try:
            with writer:
                yield BagWriter(writer)
        except sqlite3.Error as error:
            raise OSError(f"the bag cannot be written: {error}") from None
        plain.rename(parent / path.name)


def _ros1_options(bag: Bag, topic: interfaces.Connection) -> dict[str, Any] | None:
    found = bag.ros1.register(topic) if bag.ros1 else None
    qos = [_LATCHED] if getattr(topic.ext, "latching", None) else []
    return found and {"msgdef": found[0], "rihs01": found[1], "offered_qos_profiles": qos}


def _ros2_options(topic: Any) -> dict[str, Any]:
    options = topic.ext._asdict()
    if topic.msgtype in typestore().types and not topic.msgdef.data:
        return options | {"typestore": typestore()}
    return options | {"msgdef": topic.msgdef.data, "rihs01": topic.digest or _NoHash()}
