"""Repeat the measurements of docs/reliability.md on the real node. Not part of the test suite.

python test/ros/node/reliability.py malformed|disturbed|stops|soak|idle [options]
"""

import argparse
import os
import random
import signal
import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import yaml
from lifecycle_msgs.msg import Transition

sys.path.insert(0, str(Path(__file__).resolve().parents[3]))

from rig import COMPRESSED, REAL, Rig, anonymous_mb, camera_info, image
from scenarios import disturbances, play, restart_camera, send_malformed, warm
from sensor_msgs.msg import CameraInfo

from urnet_ros.data.demo_frame import demo_frame
from urnet_ros.ros.clients.node_benchmark import output_stamp
from urnet_ros.ros.node.publishers import installed_outputs

SIZE = (480, 640)
WARM_UP_MINUTES = 1


class LiveCamera:
    """A real frame at 30 Hz with its calibration, and a listener on every output."""

    def __init__(self, rig):
        self.rig, self.sent = rig, 0
        self.delays = defaultdict(list)
        for output in installed_outputs():
            rig.listen(output.name, lambda raw, x=output: self._hear(x, raw), raw=True)
        rig.publisher("color/camera_info", CameraInfo)
        rig.camera()
        rgb, depth = (
            cv2.resize(pixels, SIZE[::-1], interpolation=cv2.INTER_NEAREST)
            for pixels in (demo_frame().rgb, demo_frame().depth)
        )
        self._messages = {
            "color/camera_info": camera_info(SIZE, 600.0),
            "color/image": image(rgb, "rgb8", 0),
            "depth/image": image(depth, "16UC1", 0),
        }
        rig.until(lambda: len(self.delays) == len(installed_outputs()), self.send)

    def send(self):
        stamp = self.rig.node.get_clock().now().to_msg()
        for topic, message in self._messages.items():
            message.header.stamp = stamp
            self.rig.publishers[topic].publish(message)
        self.sent += 1

    def run(self, seconds):
        start = time.monotonic()
        for frame in range(1, round(30 * seconds) + 1):
            self.send()
            self.rig.spin(start + frame / 30 - time.monotonic())

    def _hear(self, output, raw):
        self.delays[output.name].append((time.time_ns() - output_stamp(output, raw)) / 1e6)


def processor_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def malformed(parameters, count=10_000):
    for kind, transports in {"raw": {}, "compressed": COMPRESSED}.items():
        with Rig(REAL, **parameters, **transports) as rig:
            good = send_malformed(rig, count)
            print(f"{count} malformed {kind} images: all {good} good pairs among them labelled")
            print(f"log lines: {len(rig.log.splitlines())}; exit status: {rig.stop()}")


def disturbed(_parameters, count=20):
    """This one runs the stand-in for the network, whose output shows a mismatched pair."""
    with Rig() as rig:
        outputs = rig.listen("labels"), rig.listen("confidence")
        for name, frames in disturbances().items():
            pairs = 0
            for _ in range(count):
                restart_camera(rig)
                warm(rig, *outputs)
                pairs += play(rig, *outputs, frames)
            print(f"{name}, {count} times: all {pairs} whole pairs labelled, none mismatched")


def stops(parameters, count=50):
    rng, clean, slowest = random.Random(0), 0, 0.0
    for number in range(count):
        with Rig(REAL, **parameters) as rig:
            camera = LiveCamera(rig)
            camera.run(rng.uniform(0.2, 0.6))
            camera.send()
            rig.spin(rng.uniform(0, 0.01))
            start = time.monotonic()
            rig.process.send_signal((signal.SIGINT, signal.SIGTERM)[number % 2])
            rig.until(lambda: rig.process.poll() is not None, camera.send)
            slowest = max(slowest, time.monotonic() - start)
            if rig.process.returncode or "Traceback" in rig.log or "ERROR" in rig.log:
                print(f"stop {number} ended with {rig.process.returncode}:\n{rig.log}")
            else:
                clean += 1
    print(f"{clean} of {count} stops were clean; the slowest took {slowest:.1f} s")


def soak(parameters, count=30):
    with Rig(REAL, **parameters) as rig:
        camera = LiveCamera(rig)
        camera.run(60 * WARM_UP_MINUTES)
        print(rig.figures["model"])
        print(f"anonymous memory after warm-up: {anonymous_mb(rig.process):.1f} MB")
        print("minute anonymous MB  sent  labels  clouds  delay ms: median   p95")
        for minute in range(1, count + 1):
            camera.sent = 0
            camera.delays.clear()
            rig.statuses.clear()
            camera.run(60)
            labels, clouds = camera.delays["labels"], camera.delays["points"]
            median, p95 = np.percentile(labels, [50, 95])
            counts = f"{camera.sent:5} {len(labels):7} {len(clouds):7}"
            memory = anonymous_mb(rig.process)
            print(f"{minute:6} {memory:12.1f} {counts} {median:17.1f} {p95:5.1f}", flush=True)
        print(f"{rig.figures}\nexit status: {rig.stop()}")


def idle(parameters, count=10):
    with Rig(REAL, **parameters) as rig:
        camera = LiveCamera(rig)
        for state in ("active", "inactive"):
            before = processor_seconds(rig.process)
            camera.run(count)
            print(f"{state}: {(processor_seconds(rig.process) - before) / count:.1%} of one core")
            rig.transition(Transition.TRANSITION_DEACTIVATE)


def main():
    runs = {run.__name__: run for run in (malformed, disturbed, stops, soak, idle)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", choices=runs)
    parser.add_argument("--count", type=int, help="messages, repeats, stops, minutes or seconds")
    parser.add_argument("-p", action="append", default=[], metavar="NAME:=VALUE", help="parameter")
    arguments = parser.parse_args()
    pairs = (parameter.split(":=") for parameter in arguments.p)
    parameters = {name: yaml.safe_load(value) for name, value in pairs}
    runs[arguments.run](parameters, **({"count": arguments.count} if arguments.count else {}))


if __name__ == "__main__":
    main()
