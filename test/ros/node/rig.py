"""The node as a process of its own, with a camera and listeners around it, over real DDS."""

import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from urnet_ros.camera.decode import decode_color, decode_depth
from urnet_ros.camera.encode import header_fields, image_fields
from urnet_ros.camera.pairing import SECOND
from urnet_ros.data.images import encode_image
from urnet_ros.ros.messages import message_class, to_message
from urnet_ros.ros.node.publishers import LATCHED_QOS
from urnet_ros.ros.transport import loopback_environment, shared_memory_environment
from urnet_ros.stream.outputs import LATCHED_OUTPUTS, OUTPUTS

ROOT = Path(__file__).resolve().parents[3]
STAND_IN = [str(Path(__file__).with_name("stand_in.py"))]
REAL = ["-m", "urnet_ros.ros.node"]
TIMEOUT = 120  # only a failing test waits this long
RELIABLE = QoSProfile(depth=50)
TYPES = {output.name: output.type for output in (*OUTPUTS, *LATCHED_OUTPUTS)}
TOPICS = ("color/image", "depth/image")
COMPRESSED = {"color_transport": "compressed", "depth_transport": "compressedDepth"}
_numbers = itertools.count()


def header(stamp, frame_id="optical"):
    return header_fields(stamp, frame_id)


def image(pixels, encoding, stamp, frame_id="optical"):
    return to_message(Image, {"header": header(stamp, frame_id), **image_fields(pixels, encoding)})


def color(number, stamp, size=(48, 64)):
    """A colour frame that carries its number, as `depth` does."""
    return image(np.full((*size, 3), number % 256, np.uint8), "rgb8", stamp)


def depth(number, stamp, size=(48, 64)):
    return image(np.full(size, 1024 + number % 256, np.uint16), "16UC1", stamp)


def compressed(message):
    """An image as image_transport's plugins send it."""
    if message.encoding == "16UC1":
        format_, data = (
            "16UC1; compressedDepth png",
            bytes(12) + encode_image(decode_depth(message)),
        )
    else:
        format_, data = "rgb8; jpeg compressed bgr8", encode_image(decode_color(message), ".jpg")
    return CompressedImage(header=message.header, format=format_, data=data)


def camera_info(size=(48, 64), focal=None):
    height, width = size
    focal = focal or width * 15 / 16
    k = [focal, 0.0, width / 2, 0.0, focal, height / 2, 0.0, 0.0, 1.0]
    return CameraInfo(height=height, width=width, k=k)


def anonymous_mb(process):
    """Leave out pages of files, which the kernel may evict, and so hide a leak."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) / 1024


class Rig:
    """Starts the node in a namespace of its own. `program` is STAND_IN or REAL."""

    def __init__(self, program=STAND_IN, remap=(), **parameters):
        os.environ.update(loopback_environment())
        # Tests that run side by side must not share /clock and /tf_static.
        worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
        os.environ.setdefault("ROS_DOMAIN_ID", str(71 + worker % 30))
        self.namespace = f"/rig_{os.getpid()}_{next(_numbers)}"
        arguments = ["--ros-args", "-r", f"__ns:={self.namespace}"]
        for rule in remap:
            arguments += ["-r", rule]
        for name, value in parameters.items():
            text = yaml.safe_dump([value], default_flow_style=True, width=10_000).strip()[1:-1]
            arguments += ["-p", f"{name}:={text}"]
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, *program, *arguments],
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env={**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])},
        )
        self.compresses = COMPRESSED.items() <= parameters.items()
        self._join()
        self.publishers, self.statuses = {}, []
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _join(self):
        """Take the profile as a camera driver would, but leave the node to find it by itself."""
        profile = shared_memory_environment()
        os.environ.update(profile)
        self._context = rclpy.Context()
        self._context.init(args=[])
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self._context)
        self.executor = SingleThreadedExecutor(context=self._context)
        self.executor.add_node(self.node)
        for variable in profile:
            del os.environ[variable]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            self.process.kill()
            self.executor.shutdown()
            self.node.destroy_node()
            self._context.shutdown()
            self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    @property
    def figures(self):
        return {v.key: v.value for v in self.statuses[-1].values} if self.statuses else {}

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(TIMEOUT)

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            # With each new timeout rclpy starts at the first subscription, and starves the last.
            self.executor.spin_once(0.005)

    def until(self, condition, each=None):
        """Spin until `condition` holds, calling `each` about 30 times a second."""
        end = time.monotonic() + TIMEOUT
        while not (result := condition()):
            assert time.monotonic() < end, f"timed out; the node said:\n{self.log}"
            assert self.process.poll() is None or condition(), f"the node ended:\n{self.log}"
            if each:
                each()
            self.spin(1 / 30 if each else 0.005)
        return result

    def publisher(self, topic, cls=Image, qos=RELIABLE, heard=True):
        publisher = self.publishers[topic] = self.node.create_publisher(cls, topic, qos)
        if heard:
            self.until(publisher.get_subscription_count)
        return publisher

    def camera(self, qos=RELIABLE):
        """Make the two image publishers, and wait for the node to hear them."""
        for topic, transport in zip(TOPICS, COMPRESSED.values(), strict=True):
            if self.compresses:
                self.publisher(f"{topic}/{transport}", CompressedImage, qos)
                self.publishers[topic] = self.publishers.pop(f"{topic}/{transport}")
            else:
                self.publisher(topic, qos=qos)
        self.until(lambda: "Ready" in self.log)

    def encoded(self, *messages):
        return [compressed(m) if self.compresses and isinstance(m, Image) else m for m in messages]

    def send(self, color_message, depth_message):
        for topic, message in zip(TOPICS, self.encoded(color_message, depth_message), strict=True):
            if message is not None:
                self.publishers[topic].publish(message)

    def stream(self, make=lambda n, stamp: (color(n, stamp), depth(n, stamp)), period=SECOND // 30):
        """Give a function that sends the next frame each time it is called."""
        numbers, start = itertools.count(), time.time_ns()

        def send_next():
            number = next(numbers)
            self.send(*make(number, start + number * period))

        return send_next

    def listen(self, name, callback=None, qos=RELIABLE, raw=False):
        """Subscribe to an output, and give the list that its messages go to."""
        received, topic = [], f"{self.namespace}/urnet/{name}"
        qos = LATCHED_QOS if name in ("classes", "label_info") else qos
        cls = message_class(TYPES[name])
        self.node.create_subscription(cls, topic, callback or received.append, qos, raw=raw)
        self.until(lambda: self.node.count_publishers(topic))
        return received

    def says(self, words, each=None):
        """Wait for `words` in both /diagnostics and the log, and give that status."""
        self.until(lambda: words in self.log, each)
        return self.until(lambda: [s for s in self.statuses if words in s.message], each)[-1]

    def call(self, service, name, request):
        client = self.node.create_client(service, f"urnet/{name}")
        self.until(client.service_is_ready)
        future = client.call_async(request)
        self.until(future.done)
        return future.result()

    def set(self, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, "set_parameters", request).results[0]

    def transition(self, id_):
        request = ChangeState.Request()
        request.transition.id = id_
        return self.call(ChangeState, "change_state", request).success

    def _on_diagnostics(self, message):
        self.statuses += [s for s in message.status if s.hardware_id == f"{self.namespace}/urnet"]
