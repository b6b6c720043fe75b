"""One process, with a node for each camera."""

import os
import time

from rig import REAL, RELIABLE, image
from sensor_msgs.msg import Image


def test_each_camera_gets_its_own_labels_in_turn(start, model, room):
    robot = f"/robot_{os.getpid()}"
    sizes = {"front": (120, 160), "rear": (90, 160)}
    cameras = [["--camera", f"{robot}/{name}", f"color/image={robot}/{name}_rgb"] for name in sizes]
    rig = start([*REAL, *cameras[0], *cameras[1]], model=str(model), backend="torch", threads=1)
    labels = {name: [] for name in sizes}
    for name, received in labels.items():
        rig.node.create_subscription(
            Image, f"{robot}/{name}/urnet/labels", received.append, RELIABLE
        )
        for topic in (f"{robot}/{name}_rgb", f"{robot}/{name}/depth/image"):
            rig.publisher(topic)

    def send():
        stamp = time.time_ns()
        for name, (height, width) in sizes.items():
            rgb, depth = (x[:height, :width].copy() for x in room[:2])
            rig.publishers[f"{robot}/{name}_rgb"].publish(image(rgb, "rgb8", stamp, name))
            rig.publishers[f"{robot}/{name}/depth/image"].publish(
                image(depth, "16UC1", stamp, name)
            )

    rig.until(lambda: all(len(received) >= 10 for received in labels.values()), send)
    for name, received in labels.items():
        assert {(x.header.frame_id, x.height, x.width) for x in received} == {(name, *sizes[name])}
    assert rig.stop() == 0


def test_a_camera_that_is_no_ros_name_is_refused(start):
    rig = start([*REAL, "--camera", "my camera!"])
    assert rig.process.wait(60) == 2
    assert "expected a ROS namespace" in rig.log
