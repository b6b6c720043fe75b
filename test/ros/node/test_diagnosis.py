import re
from pathlib import Path

import pytest

from urnet_ros.camera.check import BAD_CALIBRATION, MOSTLY_HOLES
from urnet_ros.camera.pairing import SECOND, Pairer
from urnet_ros.ros.node.diagnosis import PublisherInfo, TopicStatus, diagnose

ROOT = Path(__file__).parents[3]
IMAGE = "sensor_msgs/msg/Image"
COLOR = TopicStatus("color", "/rgb", IMAGE, True, [PublisherInfo(IMAGE, True)], 0.0, 0.0)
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
        ({"publishers": []}, "No publisher"),
        ({"publishers": [PublisherInfo("sensor_msgs/msg/CompressedImage", True)]}, "Wrong type"),
        ({"publishers": [PublisherInfo(IMAGE, False)]}, "QoS mismatch"),
        ({}, "Frames lost in transport"),
        ({"info_silence": 9.0}, "No frames"),
    ],
)
def test_each_cause_of_silence_has_its_finding(state, title):
    (diagnostic,) = diagnose([COLOR, DEPTH._replace(silence=3.0, **state)], fed(), 3, [])
    assert (diagnostic.title, diagnostic.is_error) == (title, True)
    assert "/depth" in diagnostic.detail


@pytest.mark.parametrize(
    ("offset_ms", "rate", "words"),
    [(-5000, 30, "5000 ms earlier"), (40, 5, "40 ms later"), (200, 30, "200 ms later")],
)
def test_an_offset_comes_with_its_correction(offset_ms, rate, words):
    pairer = fed(offset_ms, rate)
    (diagnostic,) = diagnose([COLOR, DEPTH], pairer, 0 if pairer.paired else 3, [])
    assert words in diagnostic.detail
    assert diagnostic.detail.endswith(f"depth_stamp_offset:={offset_ms / 1000:.3f}")
    assert diagnostic.is_error == (not pairer.paired)


def test_streams_that_never_meet_are_reported_even_without_an_offset():
    (diagnostic,) = diagnose([COLOR, DEPTH], fed(), 3, [])
    assert diagnostic.title == "No pairs"


def test_the_troubleshooting_page_has_every_title():
    source = "".join(path.read_text() for path in (ROOT / "urnet_ros").rglob("*.py"))
    titles = set(re.findall(r'(?:Diagnostic|UnusableFrame)\(\s*"([^"]+)"', source))
    headings = re.findall(r"^#+ (.+)$", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert "No publisher" in titles
    assert titles | {BAD_CALIBRATION, MOSTLY_HOLES} <= set(headings)


def test_a_driver_that_has_just_started_is_given_time_for_its_first_frame():
    starting = DEPTH._replace(silence=9.0, publisher_age=1.0)
    assert diagnose([COLOR, starting], fed(), 9, []) == []


def test_a_colour_topic_that_a_driver_renamed_is_named():
    color = COLOR._replace(topic="/cam/color/image_rect_raw", publishers=[], silence=9)
    existing = ["/cam/depth/image_rect_raw", "/cam/color/image_raw", "/rear/color/image_rect_raw"]
    (diagnostic,) = diagnose([color, DEPTH], fed(), 9, existing)
    assert "color_topic:=/cam/color/image_raw." in diagnostic.detail
