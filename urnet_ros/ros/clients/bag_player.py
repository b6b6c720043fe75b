"""Play a bag's camera into the node, on simulated time."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from rosgraph_msgs.msg import Clock

from urnet_ros.camera.decode import decode_color
from urnet_ros.camera.pairing import SECOND, stamp_of
from urnet_ros.data.bags.bag_recording import BagRecording
from urnet_ros.data.bags.bag_writers import depth_fields
from urnet_ros.data.bags.message_types import CAMERA_INFO, IMAGE, header_fields, serialize
from urnet_ros.data.bags.reader import Record
from urnet_ros.data.images import error_prefix
from urnet_ros.ros.clients.session import Session
from urnet_ros.ros.messages import message_class, to_message
from urnet_ros.stream.outputs import image_fields
from urnet_ros.utils.parallel import prefetch, with_progress

_INPUTS = {
    "color": ("color/image", IMAGE),
    "depth": ("depth/image", IMAGE),
    "color_info": ("color/camera_info", CAMERA_INFO),
    "depth_info": ("depth/camera_info", CAMERA_INFO),
}
_TICK = 0.05  # seconds between two /clock messages, at most


class Player:
    """Publishes each message as recorded, paired or not.

    Only what the node cannot take as it is, is first decoded, rescaled or registered.
    """

    def __init__(self, session: Session, recording: BagRecording) -> None:
        self._session, self._recording = session, recording
        topics = recording.topics._asdict()
        if recording.alters_depth:
            del topics["depth_info"]  # it no longer describes what is played
        self._roles: dict[str, str] = {topics[x]: x for x in _INPUTS if topics.get(x)}
        create = session.client.create_publisher
        self._publishers = {
            role: create(message_class(_INPUTS[role][1]), _INPUTS[role][0], 10)
            for role in self._roles.values()
        }
        self._clock = create(Clock, "/clock", 10)

    def is_heard(self) -> bool:
        """Whether the node has subscribed to all that will be played."""
        return all(publisher.get_subscription_count() for publisher in self._publishers.values())

    def play(self, rate: float, on_pair: Callable[[int], float]) -> None:
        """Play at `rate` times the recorded speed.

        `on_pair` gets the colour stamp of each pair once it is out, and gives the seconds by
        which it has held playback up.
        """
        pairer = self._recording.new_pairer()
        adds = {"color": pairer.add_color, "depth": pairer.add_depth}
        total = sum(self._recording.bag.topics[topic].msgcount for topic in self._roles)
        origin = None
        for role, record, stamp in with_progress(prefetch(self._messages(), 4), total, "Playing"):
            offset = record.time / SECOND / rate
            origin = time.monotonic() - offset if origin is None else origin
            while (left := origin + offset - time.monotonic()) > 0:
                self._tick(record.time - round(left * rate * SECOND))
                self._session.spin(min(left, _TICK))
            self._tick(record.time)
            self._publishers[role].publish(record.data)
            for pair in adds[role](stamp, stamp, record.time) if role in adds else ():
                origin += on_pair(pair.color)
            self._session.executor.spin_once(0)  # keep listening even when playback is behind

    def _tick(self, now: int) -> None:
        self._clock.publish(to_message(Clock, {"clock": header_fields(max(now, 0), "")["stamp"]}))

    def _messages(self) -> Iterator[tuple[str, Record, int]]:
        for record in self._recording.bag.records(self._roles):
            role = self._roles[record.topic]
            try:
                with error_prefix(f"{self._recording.path}: {record.topic}"):
                    message = record.message()
                    data = bytes(self._as_raw(role, record, message))
            except ValueError as error:
                self._recording.skip(error)
                continue
            yield role, record._replace(data=data), stamp_of(message)

    def _as_raw(self, role: str, record: Record, message: Any) -> bytes | memoryview:
        if role == "depth" and (record.type != IMAGE or self._recording.alters_depth):
            fields = depth_fields(self._recording.aligned_depth(message))
        elif role == "color" and record.type != IMAGE:
            fields = image_fields(decode_color(message), "rgb8")
        else:
            return record.data
        return serialize(IMAGE, fields, header_fields(stamp_of(message), message.header.frame_id))
