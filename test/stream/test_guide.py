"""When the guide is asked, and what happens without it. Small random models stand in for both."""

import threading

import numpy as np
import pytest

from urnet_ros import CameraStream
from urnet_ros.stream import guide as guide_module


@pytest.fixture(scope="module")
def other(make_model):
    return make_model(seed=1)


@pytest.fixture(scope="module")
def video(room):
    """A second of panning at 20 Hz."""
    rgb, depth = (image[::2, ::2] for image in room)
    return [(rgb[:, n : n + 280], depth[:, n : n + 280], 5 + n / 20) for n in range(20)]


def labels(stream, frames):
    return np.array([stream(*frame).labels for frame in frames])


def test_a_model_whose_file_names_no_guide_has_none(reference):
    assert CameraStream(reference).guide is None


def test_the_default_model_has_a_guide_unless_it_is_turned_off(shipped):
    assert CameraStream(shipped).guide.model.startswith("dinov2")
    assert CameraStream(shipped, guide=" None ").guide is None


def test_answers_are_used_after_the_lag_and_asked_for_twice_a_second(reference, other, video):
    stream, ages = CameraStream(reference, guide=other), []
    for frame in video:
        stream(*frame)
        ages.append(stream.guide.activity()[0])
    # The second frame is the first that follows another.
    assert ages == pytest.approx([np.inf] * 5 + [0.2 + n % 10 / 20 for n in range(15)])
    assert stream.guide.activity()[1] == pytest.approx(2)


def test_a_recording_gives_the_same_labels_every_time(reference, other, model, video):
    first, second = (labels(CameraStream(reference, guide=other), video) for _ in range(2))
    assert (first != second).mean() < 1e-4  # torch's last bits depend on where its buffers lie
    self_guided = labels(CameraStream(reference, guide=model), video)
    assert (first[:5] != self_guided[:5]).mean() < 1e-4
    assert (first[5:] != self_guided[5:]).mean() > 0.05


@pytest.mark.parametrize("change", ["gap", "time goes back", "cut"])
def test_nothing_carries_over(reference, other, video, change):
    rgb, depth, stamp = video[-1]
    frame = {
        "gap": (rgb, depth, stamp + 2),
        "time goes back": (rgb, depth, stamp - 0.1),
        "cut": (rgb[::-1, ::-1], depth[::-1, ::-1], stamp + 0.05),
    }[change]
    used, fresh = (CameraStream(reference, guide=other) for _ in range(2))
    np.testing.assert_array_equal(labels(used, [*video, frame])[-1], fresh(*frame).labels)


def test_labels_go_on_with_one_warning_where_the_backbone_is_missing(
    shipped, room, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("URNET_BACKBONES", str(tmp_path))
    stream = CameraStream(shipped)
    found = labels(stream, [(*room, n / 4) for n in range(6)])
    assert (found[-1, 440:, :400] == stream.classes.index("floor")).mean() > 0.9
    assert [x.title for x in stream.warnings] == ["Guide failed"]
    assert caplog.text.count("Guide failed") == 1
    assert "dinov2-small/model.safetensors" in caplog.text


def test_a_guide_with_other_classes_is_named(reference, video):
    stream = CameraStream(reference, guide="urnet-t")
    labels(stream, video[:8])
    assert "it has other classes than" in stream.warnings[0].detail


def test_a_live_stream_never_waits_for_its_guide(reference, other, video, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(guide_module, "_open", lambda *_: release.wait(120))
    stream = CameraStream(reference, guide=other, live=True)
    try:
        assert len(labels(stream, video)) == len(video)
        assert "not running yet" in stream.description
    finally:
        release.set()
        stream.close()
