"""Play a bag's camera into the node as it was recorded, on simulated time."""

import time
from collections.abc import Callable
from typing import Any

from rosgraph_msgs.msg import Clock

from urnet_ros.camera.camera_options import CameraOptions
from urnet_ros.camera.encode import IMAGE, header_fields
from urnet_ros.camera.pairing import SECOND, stamp_of
from urnet_ros.camera.transforms import TF_MESSAGE
from urnet_ros.data.bags.bag_recording import BagRecording
from urnet_ros.data.bags.topics import static_tf_topics
from urnet_ros.ros.clients.camera_publisher import CameraPublisher
from urnet_ros.ros.clients.session import Session
from urnet_ros.ros.messages import is_installed, message_class, to_message
from urnet_ros.ros.node.inputs import TF_STATIC_QOS
from urnet_ros.utils.parallel import prefetch, with_progress

_TICK = 0.05  # seconds between two /clock messages, at most


class BagPlayer:
    """Publishes each message's own bytes, paired or not, so that the node sees the real camera."""

    def __init__(self, session: Session, recording: BagRecording) -> None:
        self._session, self._recording = session, recording
        bag, topics = recording.bag, recording.topics
        self._transports = {
            f"{role}_transport": "raw" if bag.topics[topic].msgtype == IMAGE else "compressed"
            for role, topic in (("color", topics.color), ("depth", topics.depth))
        }
        inputs = [
            *(
                f"{role}/image" + f"/{transport}" * (transport != "raw")
                for role, transport in zip(
                    ("color", "depth"), self._transports.values(), strict=True
                )
            ),
            "color/camera_info",
            "depth/camera_info",
        ]
        # Each of the bag's topics with the node's input for it. One camera_info may serve both.
        self._routes = [(old, new) for old, new in zip(topics, inputs, strict=False) if old]
        self.camera = CameraPublisher(
            session, {new: bag.topics[old].msgtype for old, new in self._routes}
        )
        self._clock = session.client.create_publisher(Clock, "/clock", 10)

    def node_parameters(self) -> dict[str, Any]:
        """What a user of this camera would set. Defaults leave a launched node's own values."""
        recording = self._recording
        corrections = {
            "depth_scale": recording.depth_scale,
            "max_stamp_gap": recording.new_pairer().max_gap / SECOND,
            "depth_stamp_offset": recording.options.depth_stamp_offset,
            "camera_matrix": "P" if recording.is_rectified else CameraOptions.camera_matrix,
        }
        changed = {name: x for name, x in corrections.items() if x != getattr(CameraOptions, name)}
        return self._transports | changed

    def send_calibration(self) -> None:
        """Send what a running driver would have sent before the recording began."""
        bag = self._recording.bag
        for old, new in self._routes[2:]:
            self.camera.publish(new, bytes(next(bag.records([old])).data))
        if self._recording.alignment == "registered" and is_installed(TF_MESSAGE):
            create = self._session.client.create_publisher
            publisher = create(message_class(TF_MESSAGE), "/tf_static", TF_STATIC_QOS)
            for record in bag.records(static_tf_topics(bag)):
                publisher.publish(bytes(record.data))

    def play(self, rate: float, on_pair: Callable[[int], float]) -> None:
        """Play at `rate` times the recorded speed.

        `on_pair` gets the colour stamp of each pair once it is out, and gives the seconds by
        which it has paused playback.
        """
        recording, pairer = self._recording, self._recording.new_pairer()
        adds = {recording.topics.color: pairer.add_color, recording.topics.depth: pairer.add_depth}
        played = {old for old, _ in self._routes}
        total = sum(recording.bag.topics[topic].msgcount for topic in played)
        origin = None
        for record in with_progress(prefetch(recording.bag.records(played), 4), total, "Playing"):
            try:
                stamp, data = stamp_of(record.message()), bytes(record.data)
            except ValueError as error:
                recording.skip(error)
                continue
            offset = record.time / SECOND / rate
            origin = time.monotonic() - offset if origin is None else origin
            while (left := origin + offset - time.monotonic()) > 0:
                self._tick(record.time - round(left * rate * SECOND))
                self._session.spin(min(left, _TICK))
            self._tick(record.time)
            for topic in (new for old, new in self._routes if old == record.topic):
                self.camera.publish(topic, data)
            for pair in (
                adds[record.topic](stamp, stamp, record.time) if record.topic in adds else ()
            ):
                origin += on_pair(pair.color)
            self._session.executor.spin_once(0)  # keep listening even when playback is behind

    def _tick(self, now: int) -> None:
        self._clock.publish(to_message(Clock, {"clock": header_fields(max(now, 0), "")["stamp"]}))
