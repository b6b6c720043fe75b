"""`urnet demo` with the shipped weights."""

import re
import subprocess
import sys

import numpy as np

from urnet_ros.data.demo_frame import demo_frame
from urnet_ros.data.images import read_color
from urnet_ros.labels.label_set import nyu40


def demo(*arguments):
    command = [sys.executable, "-m", "urnet_ros.cli.main", "demo", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_the_picture_shows_the_frame_and_its_labels(tmp_path):
    path = tmp_path / "new folder" / "demo.png"
    result = demo("-o", path, "--backend", "torch", "--threads", 1, "--seconds", 1)
    assert result.returncode == 0, result.stderr
    assert re.search(r"Back end: torch.*\nRate: \d+\.\d frames/s", result.stdout)
    rgb, picture = demo_frame().rgb, read_color(path)
    height, width = rgb.shape[:2]
    panels = picture[56 : 56 + height]
    assert (panels[:, :width] == rgb).all()
    floor = (rgb / 2 + np.divide(nyu40().colors[1], 2))[460:, :500]
    assert (np.abs(panels[460:, 2 * width :][:, :500] - floor).max(axis=2) <= 1).mean() > 0.9
    assert len(picture) > 56 + height, "no legend"


def test_a_node_that_cannot_start_ends_the_demo_with_its_reason(tmp_path):
    result = demo("-o", tmp_path / "demo.png", "--model", tmp_path / "no: such.safetensors")
    assert result.returncode == 1
    assert "no: such.safetensors" in result.stderr and "Traceback" not in result.stderr
    assert not (tmp_path / "demo.png").exists()
