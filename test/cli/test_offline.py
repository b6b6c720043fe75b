"""`urnet segment`, `eval` and `make-bag`, with a real network."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from urnet_ros import Segmenter
from urnet_ros.cli.main import main
from urnet_ros.data.images import read_image, write_image
from urnet_ros.data.sources import open_recording


@pytest.fixture(scope="module")
def segmenter(model):
    return Segmenter(model, backend="torch", threads=1)


@pytest.fixture
def dataset(tmp_path, make_frame, segmenter):
    """Three frames, labelled as the model would but for their top rows."""
    root = tmp_path / "my set"
    for seed in range(3):
        rgb, depth = make_frame(seed=seed)
        labels = segmenter(rgb, depth).labels
        labels[:30] = (labels[:30] + 1) % len(segmenter.classes)
        for folder, image in (("rgb", rgb), ("depth", depth), ("labels", labels)):
            (root / folder).mkdir(parents=True, exist_ok=True)
            write_image(root / folder / f"{seed}.png", image)
    (root / "classes.txt").write_text("\n".join(segmenter.classes))
    return root


@pytest.fixture
def urnet(monkeypatch, model):
    """Run a command, and give its exit status or its message."""

    def run(command, *arguments):
        engine = (
            [] if command == "make-bag" else ["--model", model, "--backend=torch", "--threads=1"]
        )
        monkeypatch.setattr(sys, "argv", ["urnet", command, *map(str, [*arguments, *engine])])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    return run


def test_one_pair_gives_three_pictures(urnet, dataset, tmp_path, segmenter, make_frame):
    pair = dataset / "rgb/0.png", dataset / "depth/0.png"
    assert urnet("segment", *pair, "-o", tmp_path) == 0
    expected = segmenter(*make_frame(seed=0))
    assert np.array_equal(read_image(tmp_path / "labels.png"), expected.labels)
    assert np.array_equal(read_image(tmp_path / "confidence.png"), expected.confidence)
    assert read_image(tmp_path / "overlay.png").shape == (*expected.labels.shape, 3)
    assert "labels.png exists; pass --overwrite" in urnet("segment", *pair, "-o", tmp_path)


def test_bad_input_ends_in_one_message_and_no_output(urnet, dataset, tmp_path):
    color, out = dataset / "rgb/0.png", tmp_path / "out"
    assert "0.png: depth is uint8 of shape (120, 180, 3)" in urnet(
        "segment", dataset / "depth/0.png", color, "-o", out
    )
    assert "needs its depth image" in urnet("segment", color, "-o", out)
    assert "nowhere does not exist" in urnet("segment", tmp_path / "nowhere", "-o", out)
    assert not out.exists()


def test_a_data_set_and_its_bag_score_alike(urnet, dataset, tmp_path, capsys):
    assert urnet("make-bag", dataset, "-o", tmp_path / "bag") == 0
    found = []
    for source in (dataset, tmp_path / "bag"):
        assert urnet("eval", source, "--json", tmp_path / "scores.json", "--overwrite") == 0
        found.append(json.loads((tmp_path / "scores.json").read_text()))
    assert found[0]["pixel_accuracy"] == found[1]["pixel_accuracy"] == 75
    assert 1 < found[0]["miou"] == found[1]["miou"] < 100
    assert f"{found[0]['miou']:.2f} %" in capsys.readouterr().out


def test_a_model_agrees_with_itself_on_frames_without_truth(urnet, dataset, model, tmp_path):
    (dataset / "labels").rename(tmp_path / "away")
    files = "--json", tmp_path / "scores.json", "--report", tmp_path / "report.html"
    assert urnet("eval", dataset, "--compare", model, *files) == 0
    assert json.loads((tmp_path / "scores.json").read_text())["agreement"] == 100
    assert "Worst frames, by agreement" in (tmp_path / "report.html").read_text("utf-8")


def test_a_bag_is_labelled_where_there_is_no_ros(urnet, dataset, model, tmp_path):
    urnet("make-bag", dataset, "-o", tmp_path / "bag")
    hidden = dict.fromkeys(["rclpy", "cv_bridge", "sensor_msgs", "urnet_ros.msg"])
    program = (
        f"import sys; sys.modules.update({hidden}); from urnet_ros.cli.main import main; main()"
    )
    arguments = [tmp_path / "bag", "-o", tmp_path / "out", "--model", model, "--backend=torch"]
    subprocess.run([sys.executable, "-c", program, "segment", *arguments], check=True)
    assert "/urnet/labels" in (tmp_path / "out/metadata.yaml").read_text()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_labels_never_land_in_a_data_set_or_a_recording(urnet, dataset, tmp_path):
    frames = tmp_path / "frames"
    shutil.copytree(dataset, frames, ignore=shutil.ignore_patterns("labels", "classes.txt"))
    before = snapshot(tmp_path)
    for source, output in [
        (dataset, dataset),
        (frames, dataset),
        (frames, frames),
        (dataset, frames),
        (frames, frames / "labels"),
        (frames, frames / "rgb/out"),
    ]:
        assert "choose another output" in urnet("segment", source, "-o", output, "--overwrite")
    assert snapshot(tmp_path) == before
    assert urnet("segment", frames, "-o", frames / "out") == urnet("eval", frames) == 0


def test_pictures_written_beside_their_pair_are_no_frames(urnet, dataset, tmp_path):
    pair = [shutil.copy(dataset / x / "0.png", tmp_path / f"{x}.png") for x in ("rgb", "depth")]
    assert urnet("segment", *pair, "-o", tmp_path) == 0
    assert open_recording(tmp_path).summary()["unpaired_files"] == []


@pytest.mark.parametrize("option", ["--compare", "--guide", "--label-set"])
def test_no_input_becomes_the_output(urnet, dataset, model, tmp_path, option):
    path = tmp_path / "input"
    shutil.copy(model, path)
    assert "holds, the input" in urnet("eval", dataset, option, path, "--json", path, "--overwrite")
    assert "holds, the input" in urnet("eval", dataset, "--json", model, "--overwrite")
    assert path.read_bytes() == model.read_bytes()


def test_a_folder_holds_the_files_of_one_run(urnet, dataset, tmp_path):
    out = tmp_path / "out"
    assert urnet("segment", dataset, "-o", out) == 0
    (out / "mask").mkdir()
    (out / "mask/mine.png").write_text("mine")
    assert "--overwrite" in urnet("segment", dataset, "-o", out, "--outputs=color_labels")
    assert urnet("segment", dataset, "-o", out, "--outputs=labels", "--overwrite") == 0
    assert {path.name for path in out.glob("[!.]*")} == {"labels", "mask"}


def test_a_bags_storage_can_be_chosen(urnet, model, dataset, tmp_path):
    assert urnet("make-bag", dataset, "-o", tmp_path / "in") == 0
    for storage, suffix in (("mcap", ".mcap"), ("sqlite3", ".db3")):
        options = ["--model", model, "--backend", "torch", "--storage", storage]
        assert urnet("segment", tmp_path / "in", "-o", tmp_path / storage, *options) == 0
        assert {x.suffix for x in (tmp_path / storage).glob("[!.]*")} == {suffix, ".yaml"}


def test_a_bag_keeps_its_folders_calibration(urnet, dataset, tmp_path):
    camera = {"width": 180, "height": 120, "fx": 150, "fy": 151, "cx": 90, "cy": 60}
    (dataset / "intrinsics.json").write_text(json.dumps(camera | {"coeffs": [0.1, 0, 0, 0, 0]}))
    assert urnet("make-bag", dataset, "-o", tmp_path / "bag") == 0
    found = open_recording(tmp_path / "bag").calibration
    assert (found.fx, found.fy, found.cx, found.cy, found.distortion[0]) == (150, 151, 90, 60, 0.1)
