"""`urnet teach` with the real backbones, on views of the demo frame. Marks are model-labelled."""

import json
import shutil

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from urnet_ros import CameraStream, Segmenter
from urnet_ros.cli.main import build_app
from urnet_ros.data.images import write_image
from urnet_ros.runtime import weights
from urnet_ros.runtime.int8_ranges import load_ranges
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.training.teach import students, teaching

TANK = np.array([[232, 205], [285, 150], [335, 137], [373, 175], [350, 222], [245, 222]])
SMALL = ["input_size=[96,128]", "batch_size=4", "precision=float32", "steps=60"]
QUICK = [f"--set={prefix}{x}" for prefix in ("", "guide.") for x in SMALL]


def teach(*arguments):
    command = ["teach", *map(str, arguments)]
    return CliRunner().invoke(build_app(), command, catch_exceptions=False).output


@pytest.fixture(scope="module")
def walk(room, tmp_path_factory):
    """Four views, two of them marked."""
    folder = tmp_path_factory.mktemp("my walk")
    for kind in ("color", "depth", "marks"):
        (folder / kind).mkdir()
    for index in range(4):
        for kind, image in zip(("color", "depth"), room, strict=True):
            write_image(folder / kind / f"{index}.png", image[:420, 25 * index :][:, :560])
        if index % 2:
            shape = {"label": "tank", "points": (TANK - (25 * index, 0)).tolist()}
            content = {"imagePath": f"{index}.png", "shapes": [shape]}
            (folder / "marks" / f"{index}.json").write_text(json.dumps(content))
    return folder


@pytest.fixture(scope="module")
def taught(walk, tmp_path_factory):
    """The run is stopped after the guide, and resumed with a labeller that cannot label."""
    output = tmp_path_factory.mktemp("taught") / "mine.safetensors"
    arguments = [
        walk,
        "--marks",
        walk / "marks",
        "--words",
        "motorcycle, giraffe",
        "-o",
        output,
        *QUICK,
    ]
    train = students.train

    def only_the_guide(recipe, folder, *others, **named):
        if folder.name != "guide":
            raise OSError("stopped")
        return train(recipe, folder, *others, **named)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "urnet_ros.training.teach.class_plan.other_words",
            lambda *_: ["wall", "floor", "shelves", "box"],
        )
        with pytest.MonkeyPatch.context() as stop, pytest.raises(OSError, match="stopped"):
            stop.setattr(students, "train", only_the_guide)
            teach(*arguments)
        assert not output.exists()
        patch.setattr(teaching.Labeller, "__call__", None)
        return output, teach(*arguments)


def test_it_says_what_it_learnt_and_leaves_nothing_else(taught):
    output, printed = taught
    row = next(line for line in printed.splitlines() if line.startswith("tank")).split()
    assert row[1:4] == ["4", "of", "4"] and float(row[4]) > 50
    assert "'giraffe' was never found" in printed
    assert {x.name for x in output.parent.glob("[!.]*")} == {output.name, "mine.overlays.jpg"}


def test_the_file_alone_has_the_classes_in_both_networks_and_keeps_the_old_ones(
    taught, room, tmp_path
):
    path = shutil.copy(taught[0], tmp_path)
    tank = cv2.fillPoly(np.zeros((480, 640), np.uint8), [TANK], 1) > 0
    guide = weights.guide_of(path, "cpu")
    for model, start in ((path, "urnet-t"), (guide, "dinov2-s-224")):
        new = Segmenter(model, backend="torch")
        assert new.classes[40:] == ["tank", "motorcycle", "giraffe"]
        labels = new(*room).labels
        assert (labels[tank] == 40).mean() > 0.5 and (labels[~tank] == 40).mean() < 0.03
        assert (labels == 41).mean() > 0.05
        old = Segmenter(start, backend="torch", input_size=(96, 128)).logits(*room)
        np.testing.assert_allclose(new.logits(*room, (96, 128))[:40], old, atol=1e-3)
        assert load_ranges(new.source) == load_ranges(ModelSource(weights.locate(start)))
    stream = CameraStream(path, backend="torch", label_set="navigation")
    stream.warm_up((480, 640))
    assert "guided by mine-guide" in stream.description and not stream.warnings


def test_the_file_names_what_it_was_made_from(taught, walk):
    sources = weights.read_info(taught[0]).sources
    assert sources.items() >= weights.read_info("urnet-t").sources.items()
    assert sources["google/siglip2-base-patch16-224"] == "Apache-2.0" and walk.name in sources


def test_from_scratch_uses_nothing_of_ours(walk, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "shipped", dict)
    monkeypatch.setattr(teaching, "split", lambda frames: (frames[:1], frames[1:]))
    monkeypatch.setattr(students, "find_ranges", lambda *_: ({"layer": (0.0, 1.0)}, 1.0))
    monkeypatch.setattr(
        "urnet_ros.training.teach.review.Segmenter", lambda x, **_: Segmenter(x, backend="torch")
    )
    short = [*QUICK, "--set=steps=2", "--set=guide.steps=2", "--frames=2"]
    output = tmp_path / "ours.safetensors"
    assert "which it never saw" in teach(
        walk, "--words=floor,wall", "--from-scratch", "-o", output, *short
    )
    info = weights.read_info(output)
    assert (
        info.label_set.names == weights.read_info(weights.guide_of(output, "gpu")).label_set.names
    )
    assert {terms for name, terms in info.sources.items() if name != walk.name} == {"Apache-2.0"}


def test_marks_without_their_image_are_refused_before_a_network_loads(walk, tmp_path, monkeypatch):
    monkeypatch.delattr(teaching, "Labeller")
    content = {"imagePath": "gone.png", "shapes": [{"label": "a", "points": TANK.tolist()}]}
    (tmp_path / "bad.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match="bad.json marks gone.png"):
        teach(walk, "--marks", tmp_path / "bad.json", "-o", tmp_path / "mine.safetensors")


def test_it_picks_a_frame_of_each_place(room, tmp_path):
    for kind, image in zip(("color", "depth"), room, strict=True):
        (tmp_path / kind).mkdir()
        for index, left in enumerate([0, 2, 4, 6, 8, 400]):
            write_image(tmp_path / kind / f"{index}.png", image[:, left:][:, :200])
    assert "Wrote 2 frames" in teach(tmp_path, "--pick", 2, "-o", tmp_path / "to mark")
    assert sorted(x.name for x in (tmp_path / "to mark").iterdir())[1] == "5.png"
