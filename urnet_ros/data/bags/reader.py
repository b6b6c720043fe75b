"""A bag's topics and messages. A bag that lacks any of what it lists is refused."""

import struct
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.interfaces import Connection
from rosbags.serde import SerdeError

from urnet_ros.data.bags import realsense_rgbd
from urnet_ros.data.bags.message_types import typestore
from urnet_ros.data.bags.metadata import METADATA, read_metadata
from urnet_ros.data.bags.ros1 import Ros1Converter
from urnet_ros.data.bags.storage import StorageFile
from urnet_ros.utils.errors import error_prefix


class Record(NamedTuple):
    """One message as CDR bytes, with the time at which it was recorded, in nanoseconds."""

    topic: str
    type: str
    time: int
    data: bytes | memoryview

    def message(self) -> Any:
        """Deserialise; arrays are views of the bytes."""
        with error_prefix(self.topic):
            return deserialize(self.type, self.data)


def deserialize(type_: str, data: bytes | memoryview) -> Any:
    """Turn CDR bytes into a message."""
    try:
        return typestore().deserialize_cdr(memoryview(data), type_)
    except SerdeError as error:
        raise ValueError(f"a message is damaged: {error}") from None


class Bag:
    """Reads the storage files themselves: rosbags skips topics on which metadata disagrees."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with error_prefix(path):
            self.metadata = read_metadata(path)
            # Choosing topics reads the first file many times; the others may be thousands.
            self._files = [
                StorageFile(file, self.metadata.storage, keep_open=index == 0)
                for index, file in enumerate(self.metadata.files)
            ]
        self.ros1 = Ros1Converter() if self.metadata.storage == "ros1" else None
        self.topics: dict[str, Connection] = {}  # each with the whole bag's `msgcount`
        for file in self._files:
            for connection in file.connections:
                self._add_topic(connection)
        self.message_count = sum(topic.msgcount for topic in self.topics.values())
        if self.message_count < self.metadata.message_count:
            raise ValueError(
                f"{path}: the bag is incomplete: its {METADATA} lists "
                f"{self.metadata.message_count} messages, and its files hold {self.message_count}"
            )
        self.parts: dict[str, tuple[str, str]] = {}  # topics inside another: that one, and the part
        if not self.ros1:
            self._add_parts()

    def topics_of(self, *types: str) -> list[str]:
        """List the topics of these types that have messages."""
        return sorted(name for name, x in self.topics.items() if x.msgtype in types and x.msgcount)

    def records(self, topics: Iterable[str]) -> Iterator[Record]:
        """Stream these topics in the order of recording."""
        wanted = set(topics)
        parts = {name: source for name, source in self.parts.items() if name in wanted}
        wholes = {whole for whole, _ in parts.values()}
        with error_prefix(self.path):
            for record in self._stored(wanted | wholes):
                if record.topic in wanted:
                    yield record
                message = record.message() if record.topic in wholes else None
                for name, (whole, part) in parts.items():
                    if whole == record.topic:
                        data = realsense_rgbd.serialize_part(message, part)
                        yield Record(name, self.topics[name].msgtype, record.time, data)

    def first(self, topics: Iterable[str]) -> dict[str, Any]:
        """Give the first message of each of these topics that has one."""
        firsts = (record for topic in topics for record in islice(self.records([topic]), 1))
        with error_prefix(self.path):
            return {record.topic: record.message() for record in firsts}

    def _stored(self, topics: set[str]) -> Iterator[Record]:
        for file in self._files:
            if present := topics & {x.topic for x in file.connections if x.msgcount}:
                yield from (self._record(*found) for found in file.read(present))

    def _add_parts(self) -> None:
        for whole in self.topics_of(realsense_rgbd.RGBD):
            realsense_rgbd.register()
            for part, (type_, _) in realsense_rgbd.PARTS.items():
                name = f"{whole}/{part}"
                self.parts[name] = whole, part
                self.topics[name] = self.topics[whole]._replace(topic=name, msgtype=type_)

    def _add_topic(self, connection: Connection) -> None:
        known = self.topics.get(connection.topic)
        if known is None or not known.msgcount:
            self.topics[connection.topic] = connection
        else:
            count = known.msgcount + connection.msgcount
            self.topics[connection.topic] = known._replace(msgcount=count)

    def _record(self, connection: Connection, time: int, data: bytes) -> Record:
        topic, type_ = connection.topic, connection.msgtype
        if type_ != (first := self.topics[topic].msgtype):
            raise ValueError(f"{topic} has messages of two types: {first} and {type_}")
        try:
            return Record(topic, type_, time, self.ros1.to_cdr(data, type_) if self.ros1 else data)
        except (SerdeError, struct.error) as error:
            raise ValueError(f"a message on {topic} is damaged: {error}") from None
