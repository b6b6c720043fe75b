"""Which image a mark is drawn on."""

import numpy as np
import pytest

from urnet_ros.data.images import write_image
from urnet_ros.data.marks import read_marks
from urnet_ros.data.marks.masks import MarkPainter
from urnet_ros.data.sources import open_recording
from urnet_ros.training.teach.teach_frames import read_frames

TOP_LEFT = "0 0 0 0.5 0 0.5 0.25 0 0.25\n"  # as a YOLO polygon


@pytest.fixture
def read(room, tmp_path):
    """Reads marks for a recording of one frame. images/ has another image of that name."""
    for name, image in (("walk/color", room[0]), ("walk/depth", room[1]), ("images", ~room[0])):
        (tmp_path / name).mkdir(parents=True)
        write_image(tmp_path / name / "7.png", image)
    recording, paint = open_recording(tmp_path / "walk"), MarkPainter(["", "box"])
    return lambda path, rotation=0: read_frames(
        recording, 9, rotation, read_marks(path), path, paint
    )


def write_yolo(folder):
    folder.mkdir(parents=True)
    (folder / "7.txt").write_text(TOP_LEFT)
    (folder / "classes.txt").write_text("box\n")
    return folder


@pytest.mark.parametrize("folder", ["my marks", "walk/marks"])
def test_an_unrelated_image_of_the_same_name_is_not_taken(read, tmp_path, folder):
    found = read(write_yolo(tmp_path / folder))
    assert len(found.frames) == 1 and found.marked[0][0] == 0


@pytest.mark.parametrize("folder", ["labels", "Labels/train"])
def test_an_exports_own_image_is_taken(read, room, tmp_path, folder):
    found = read(write_yolo(tmp_path / folder))
    assert (found.frames[found.marked[0][0]].rgb == ~room[0]).all()


def test_marks_turn_with_their_frame(read, room, tmp_path):
    found = read(write_yolo(tmp_path / "marks"), rotation=90)
    (frame,), ((_, labels),) = found.frames, found.marked
    assert (frame.depth == np.rot90(room[1], -1)).all()
    assert (labels[:318, -118:] == 1).all() and (labels == 1).mean() < 0.13


def test_a_marked_frame_outside_the_sample_keeps_its_depth(room, tmp_path):
    for kind, image in zip(("color", "depth"), room, strict=True):
        (tmp_path / "walk" / kind).mkdir(parents=True)
        for name in ("6.png", "7.png"):
            write_image(tmp_path / "walk" / kind / name, image)
    marks, recording = write_yolo(tmp_path / "marks"), open_recording(tmp_path / "walk")
    found = read_frames(recording, 1, 0, read_marks(marks), marks, MarkPainter(["", "box"]))
    assert found.marked[0][0] == 1 and (found.frames[1].depth == room[1]).all()
