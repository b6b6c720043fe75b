from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.interfaces import QosDurability

from urnet_ros.data.labelling import Destination, label_recording
from urnet_ros.data.sources import open_recording
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.stream.camera_stream import CameraStream
from urnet_ros.stream.outputs import OUTPUTS


def red_as_labels(fail_at=None):
    """A stand-in for the Segmenter, whose labels say which frame they came from."""

    def batch(rgbs, depths, **_):
        if any(rgb[0, 0, 0] == fail_at for rgb in rgbs):
            raise KeyboardInterrupt
        return [Segmentation(rgb[..., 0].copy(), rgb[..., 1].copy()) for rgb in rgbs]

    classes = LabelSet.from_names(["person", *"abcde"])
    methods = dict.fromkeys(
        ["compile_for", "input_size_for", "describe"], lambda *_, **__: "stand-in"
    )
    model = SimpleNamespace(batch=batch, batch_size=4, label_set=classes, threshold=0.0, **methods)
    model.info = SimpleNamespace(label_set=classes)
    return CameraStream(model, guide="none")


def label(source, target, format="bag", segmenter=red_as_labels, **options):
    return label_recording(
        open_recording(source), segmenter, Destination(target, format, **options)
    )


def contents(path):
    """Read with rosbags' own reader, by the definitions that the bag holds."""
    found = {}
    with AnyReader([path]) as bag:
        for connection, time, data in bag.messages():
            message = bag.deserialize(data, connection.msgtype)
            found.setdefault(connection.topic, []).append((time, message))
        return found, {connection.topic: connection for connection in bag.connections}


def metadata(path):
    return yaml.safe_load((path / "metadata.yaml").read_text())["rosbag2_bagfile_information"]


@pytest.mark.parametrize("version", [5, 8, 9])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_the_output_has_the_inputs_storage_version_and_stamps(recorder, tmp_path, storage, version):
    source = recorder().color().depth().save(storage=storage)
    stated = source / "metadata.yaml"
    stated.write_text(stated.read_text().replace("version: 8", f"version: {version}"))
    label(source, tmp_path / "out")
    written = metadata(tmp_path / "out")
    assert (written["storage_identifier"], written["version"]) == (storage, version)
    qos = written["topics_with_message_count"][0]["topic_metadata"]["offered_qos_profiles"]
    assert isinstance(qos, list if version == 9 else str)  # what stops Humble playing Jazzy's
    found, connections = contents(tmp_path / "out")
    colors = contents(source)[0]["/cam/color/image_raw"]
    for i, ((time, labels), color) in enumerate(zip(found["/urnet/labels"], colors, strict=True)):
        assert (time, vars(labels.header.stamp)) == (color[0], vars(color[1].header.stamp))
        assert (labels.header.frame_id, labels.encoding, set(labels.data)) == (
            "camera",
            "mono8",
            {i},
        )
    assert found["/urnet/classes"][0][1].classes[0].name == "person"
    latched = connections["/urnet/classes"].ext.offered_qos_profiles[0]
    assert latched.durability == QosDurability.TRANSIENT_LOCAL


def test_every_output_of_the_node_can_be_written_and_rclpy_reads_it(recorder, tmp_path):
    source = recorder().color().depth().info("/cam/color/camera_info").save()
    label(source, tmp_path / "out", chosen=[output.name for output in OUTPUTS])
    found, _ = contents(tmp_path / "out")
    assert all(len(found[f"/urnet/{output.name}"]) == 6 for output in OUTPUTS)
    assert found["/urnet/summary"][2][1].classes[0].centroid.z == pytest.approx(1.002)
    assert (found["/urnet/points"][0][1].width, found["/urnet/points"][0][1].height) == (32, 24)

    from rclpy import serialization

    from urnet_ros.msg import SceneSummary

    with (tmp_path / "out" / "out.mcap").open("rb") as file:
        *_, (_, _, last) = make_reader(file).iter_messages(["/urnet/summary"])
    assert serialization.deserialize_message(last.data, SceneSummary).classes[0].name == "e"


@pytest.mark.parametrize("ros1", [False, True])
def test_the_inputs_topics_can_be_kept(recorder, tmp_path, ros1):
    bag = recorder(ros1).color().depth().info("/cam/color/camera_info")
    bag.add("/note", bag.make("std_msgs/String", "last"), 2 * 10**18)
    label(bag.save(), tmp_path / "out", keep_input=True)
    found, _ = contents(tmp_path / "out")
    assert len(found["/cam/depth/image_raw"]) == len(found["/urnet/labels"]) == 6
    assert (found["/note"][0][1].data, found["/cam/color/camera_info"][0][1].k[0]) == ("last", 30)
    assert len(list(open_recording(tmp_path / "out").frames())) == 6
    with pytest.raises(ValueError, match="has /urnet/.* already"):
        label(tmp_path / "out", tmp_path / "again", keep_input=True)


def test_a_path_that_sqlite_would_read_as_a_uri(recorder, tmp_path):
    target = tmp_path / "run #2" / "50%25?"
    label(recorder().color().depth().save(storage="sqlite3"), target, keep_input=True)
    assert len(list(open_recording(target).frames())) == 6
    assert {path.name for path in tmp_path.iterdir()} == {"bag", "run #2"}


@pytest.mark.parametrize(
    ("name", "format", "output", "words"),
    [
        ("out", "bag", "points", "focal lengths are too short"),
        ("out", "images", "objects", "need --format bag"),
        ("out.mp4", "video", "mask", "a video shows the overlay"),
    ],
)
def test_an_output_that_cannot_be_written_says_why(recorder, tmp_path, name, format, output, words):
    source = recorder().color().depth().info("/cam/color/camera_info", focal=1.0).save()
    with pytest.raises(ValueError, match=words):
        label(source, tmp_path / name, format, chosen=[output])


def test_images_and_video(recorder, tmp_path):
    source = recorder().color().depth().save()
    label(source, tmp_path / "out", "images")
    files = sorted((tmp_path / "out" / "labels").iterdir())
    assert [cv2.imread(str(file), cv2.IMREAD_UNCHANGED)[0, 0] for file in files] == list(range(6))
    label(source, tmp_path / "out.mp4", "video")
    video = cv2.VideoCapture(str(tmp_path / "out.mp4"))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == 6
    assert video.get(cv2.CAP_PROP_FPS) == pytest.approx(30.3, abs=0.1)
    overlay = cv2.imread(str(min((tmp_path / "out" / "overlay").iterdir())))
    assert np.abs(video.read()[1].astype(int) - overlay).max() < 10


@pytest.mark.parametrize("format", ["bag", "images", "video"])
def test_an_interrupted_run_leaves_nothing_and_keeps_the_old_output(recorder, tmp_path, format):
    source, target = recorder().color().depth().save(), tmp_path / "new" / "out.mp4"
    with pytest.raises(KeyboardInterrupt):
        label(source, target, format, lambda: red_as_labels(fail_at=5))
    assert list(tmp_path.iterdir()) == [source]
    label(source, target, format)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(FileExistsError, match="--overwrite"):
        label(source, target, format)
    with pytest.raises(KeyboardInterrupt):
        label(source, target, format, lambda: red_as_labels(fail_at=5), overwrite=True)
    assert set(tmp_path.rglob("*")) == before
    assert label(source, target, format, overwrite=True)["frames"] == 6


def test_overwrite_spares_the_input_and_foreign_folders(recorder, tmp_path):
    source = recorder().color().depth().save()
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "thesis.tex").write_text("years")
    for target, cause in [
        (source, "the input"),
        (source / "bag.mcap", "the input"),
        (tmp_path, "the input"),
        (tmp_path / "home", "thesis.tex"),
    ]:
        with pytest.raises(FileExistsError, match=cause):
            label(source, target, overwrite=True)


def test_outputs_that_cannot_be_made_are_refused_before_the_model_loads(recorder, tmp_path):
    source = recorder().color().depth().save()
    with pytest.raises(ValueError, match="'points' needs the colour camera's calibration"):
        label(source, tmp_path / "out", segmenter=None, chosen=["points"])
    with pytest.raises(ValueError, match="expected some of"):
        label(source, tmp_path / "out", segmenter=None, chosen=["lables"])


def test_a_viewer_recording_keeps_its_depth_unit_under_a_name_that_ros2_allows(recorder, tmp_path):
    bag = recorder(ros1=True).color("/device_0/sensor_1/Color_0/image/data")
    bag.depth("/device_0/sensor_0/Depth_0/image/data")
    bag.add("/device_0/sensor_0/option/Depth Units/value", bag.make("std_msgs/Float32", 1e-4))
    label(bag.save(), tmp_path / "out", keep_input=True)
    assert not any(" " in topic for topic in contents(tmp_path / "out")[0])
    assert next(open_recording(tmp_path / "out").frames()).depth[0, 0] == pytest.approx(0.1)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_only_a_bag_of_ours_with_nothing_added_is_replaced(recorder, tmp_path, storage):
    source, theirs = (recorder().color().depth().save(x, storage) for x in ("bag", "theirs"))
    loose, ours = tmp_path / "recordings", tmp_path / "ours"
    loose.mkdir()
    (loose / "monday.mcap").write_text("a day's work")
    label(source, ours)
    (ours / ".DS_Store").write_text("Finder")
    label(source, ours, overwrite=True)
    (ours / "tuesday.mcap").write_text("a day's work")
    for target, cause in [(theirs, "did not write"), (loose, "monday"), (ours, "tuesday")]:
        for overwrite in (False, True):
            with pytest.raises(FileExistsError, match=f"is not replaced: .*{cause}"):
                label(source, target, overwrite=overwrite)
