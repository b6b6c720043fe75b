import re
from pathlib import Path

import pytest

from urnet_ros.frames.diagnosis import Offer, Source, diagnose
from urnet_ros.frames.pairing import SECOND, Pairer

ROOT = Path(__file__).parents[2]
IMAGE = "sensor_msgs/msg/Image"
COLOR = Source("color", "/rgb", IMAGE, True, [Offer(IMAGE, True)], 0.0, 0.0)
DEPTH = COLOR._replace(role="depth", topic="/depth")


def fed(offset_ms=0, rate=30):
    pairer = Pairer()
    for now in range(0, 40 * SECOND // rate, SECOND // rate):
        pairer.add_color(now, None, now)
        pairer.add_depth(now + offset_ms * 10**6, None, now)
    return pairer


@pytest.mark.parametrize("offset_ms", [0, 12])
def test_a_sound_camera_gives_no_finding(offset_ms):
    assert diagnose([COLOR, DEPTH], fed(offset_ms), 0, []) == []


@pytest.mark.parametrize(
    ("state", "title"),
    [
        ({"offers": []}, "No publisher"),
        ({"offers": [Offer("sensor_msgs/msg/CompressedImage", True)]}, "Wrong type"),
        ({"offers": [Offer(IMAGE, False)]}, "QoS mismatch"),
        ({}, "Frames lost in transport"),
        ({"info_silence": 9.0}, "No frames"),
    ],
)
def test_each_cause_of_silence_has_its_finding(state, title):
    (finding,) = diagnose([COLOR, DEPTH._replace(silence=3.0, **state)], fed(), 3, [])
    assert (finding.title, finding.is_error) == (title, True)
    assert "/depth" in finding.detail


@pytest.mark.parametrize(
    ("offset_ms", "rate", "words"),
    [(-5000, 30, "5000 ms earlier"), (40, 5, "40 ms later"), (200, 30, "200 ms later")],
)
def test_an_offset_comes_with_its_correction(offset_ms, rate, words):
    pairer = fed(offset_ms, rate)
    (finding,) = diagnose([COLOR, DEPTH], pairer, 0 if pairer.paired else 3, [])
    assert words in finding.detail
    assert finding.detail.endswith(f"depth_stamp_offset:={offset_ms / 1000:.3f}")
    assert finding.is_error == (not pairer.paired)


def test_streams_that_never_meet_are_reported_even_without_an_offset():
    (finding,) = diagnose([COLOR, DEPTH], fed(), 3, [])
    assert finding.title == "No pairs"


def test_the_troubleshooting_page_has_every_title():
    source = "".join(path.read_text() for path in (ROOT / "urnet_ros").glob("[fr]*/*.py"))
    titles = set(re.findall(r'(?:Finding|UnusableFrame)\(\s*"([^"]+)"', source))
    headings = re.findall(r"^#+ (.+)$", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert "No publisher" in titles
    assert titles <= set(headings)
