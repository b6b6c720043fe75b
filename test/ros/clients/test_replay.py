"""Replay through the real node, over DDS."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

from urnet_ros import Segmenter
from urnet_ros.camera.encode import IMAGE, header_fields, image_fields
from urnet_ros.data.bags.message_types import IMAGE_TYPES, serialize
from urnet_ros.data.bags.reader import Record
from urnet_ros.data.bags.writer import write_bag
from urnet_ros.ros.transport import loopback_environment

ON_LOOPBACK = loopback_environment() | {"ROS_DOMAIN_ID": "63"}
LAUNCH_FILE = Path(__file__).parents[3] / "launch" / "replay.launch.py"


@pytest.fixture(scope="module")
def bag(tmp_path_factory, model, make_frame):
    """Six frames with compressed colour, one without depth; truth is the model's own labels."""
    segmenter, path = (
        Segmenter(model, backend="torch", threads=1),
        tmp_path_factory.mktemp("replay"),
    )
    with write_bag(path / "my bag", "mcap", 5) as writer:
        for index in range(6):
            rgb, depth = make_frame(seed=index)
            png = np.ravel(cv2.imencode(".png", rgb[..., ::-1])[1])
            messages = [
                ("/rgb/image/compressed", IMAGE_TYPES[1], {"format": "png", "data": png}),
                ("/truth", IMAGE, image_fields(segmenter(rgb, depth).labels, "mono8")),
                ("/depth/image", IMAGE, image_fields(depth)),
            ]
            stamp = 10**9 + index * 10**8
            for topic, type_, fields in messages[: 2 if index == 2 else 3]:
                data = serialize(type_, fields, header_fields(stamp, "camera"))
                writer.write(Record(topic, type_, stamp, data))
    return path / "my bag"


def run(command, scores):
    subprocess.run(command, check=True, env=os.environ | ON_LOOPBACK, timeout=600)
    found = json.loads(scores.read_text())
    assert (found["pairs"], found["unpaired_color"]) == (5, 1)
    assert found["frames"] + found["dropped"] == 5
    assert found["pixel_accuracy"] > 99.9
    assert 0 < found["delay_ms"] <= found["delay_max_ms"]
    return found


def replay(bag, model, scores, *options):
    engine = ["--model", model, "--backend=torch", "--threads=1", "--json", scores]
    return run(
        [sys.executable, "-m", "urnet_ros.cli.main", "replay", bag, *engine, *options], scores
    )


def test_the_node_publishes_the_labels_that_the_offline_tools_give(bag, model, tmp_path):
    assert (
        replay(bag, model, tmp_path / "scores.json", "--wait", "--depth-scale=0.001")["dropped"]
        == 0
    )


def test_at_any_rate_each_pair_is_scored_or_counted_as_dropped(bag, model, tmp_path):
    replay(bag, model, tmp_path / "scores.json", "--rate=1000", "--report", tmp_path / "a.html")
    assert "delay, median" in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.skipif(
    not (shutil.which("ros2") and find_spec("launch_ros")), reason="needs ROS 2's launch"
)
def test_the_launch_file(bag, model, tmp_path):
    scores = tmp_path / "scores.json"
    arguments = {"bag": bag, "model": model, "backend": "torch", "wait": "true", "json": scores}
    command = ["ros2", "launch", LAUNCH_FILE, *(f"{x}:={arguments[x]}" for x in arguments)]
    assert run(command, scores)["dropped"] == 0
