import cv2
import numpy as np
import pytest
import torch
from rclpy.qos import qos_profile_sensor_data
from rclpy.utilities import get_rmw_implementation_identifier
from rig import REAL, camera_info, color, compressed, depth, image
from scenarios import labelled, warm
from sensor_msgs.msg import CameraInfo, CompressedImage

from urnet_ros import Segmenter
from urnet_ros.camera.decode import decode_color, decode_labels
from urnet_ros.camera.pairing import SECOND, stamp_of
from urnet_ros.labels.label_set import nyu40
from urnet_ros.ros.node.publishers import LATCHED_QOS, installed_outputs
from urnet_ros.runtime import weights
from urnet_ros.runtime.model_info import ModelInfo
from urnet_ros.stream.scene import POINT

OUTPUTS = installed_outputs()
UNSIZED = ("obstacles", "free_space", "objects", "markers")


def headed(message):
    """The message, or a MarkerArray's first marker."""
    return getattr(message, "markers", [message])[0]


@pytest.fixture
def random_model(tmp_path):
    torch.manual_seed(0)
    info = ModelInfo("urnet-t", (64, 64), nyu40())
    weights.save(tmp_path / "a model.safetensors", info.build(), info)
    return str(tmp_path / "a model.safetensors")


def test_the_real_node_gives_what_the_segmenter_gives(start, random_model):
    options = {"model": random_model, "backend": "torch", "label_set": "navigation"}
    rig = start(REAL, **options)
    rng = np.random.default_rng(0)
    rgb = cv2.resize(rng.integers(0, 256, (3, 4, 3), np.uint8), (64, 48))
    metres = rng.uniform(0.5, 4, (48, 64)).astype(np.float32)
    segmenter = Segmenter(**options)
    expected = segmenter(rgb, metres)
    labels, confidence = rig.listen("labels"), rig.listen("confidence")
    rig.camera()
    send = rig.stream(lambda _, t: (image(rgb[..., ::-1], "bgr8", t), image(metres, "32FC1", t)))
    rig.until(lambda: labels and confidence, send)
    assert (decode_labels(labels[0]) == expected.labels).all()
    assert (decode_labels(confidence[0]) == expected.confidence).all()

    for stamp, size in enumerate([(1, 1), (1, 8192), (8192, 1)], 1):
        assert labelled(rig, labels, 0, stamp, size).width == size[1]

    classes = rig.listen("classes")
    assert [c.name for c in rig.until(lambda: classes)[0].classes] == segmenter.classes
    assert rig.set("confidence_threshold", 1).successful
    rig.until(lambda: labels[-1].width == 64 and set(labels[-1].data) == {255}, send)
    assert rig.until(lambda: rig.figures.get("backend")) == "torch"
    assert rig.stop() == 0


def test_damaged_weights_end_the_node_with_one_error(start, tmp_path):
    (tmp_path / "cut.safetensors").write_bytes(b"\x40" + bytes(20))
    rig = start(REAL, model=str(tmp_path / "cut.safetensors"))
    assert rig.process.wait(120) == 1
    assert rig.log.count("[ERROR]") == 1
    assert "cut.safetensors is damaged" in rig.log
    assert "Traceback" not in rig.log


def test_every_output_has_the_frames_header_and_size_through_changes_of_resolution(start):
    rig = start(mask_classes=["Floor"])
    received = {output.name: rig.listen(output.name) for output in OUTPUTS}
    info = rig.publisher("color/camera_info", CameraInfo, LATCHED_QOS, heard=False)
    info.publish(camera_info())
    rig.camera()
    warm(rig, *(got for name, got in received.items() if name != "markers"))
    rig.until(lambda: received["markers"], rig.stream())
    for stamp, size in enumerate([(48, 64), (480, 640), (24, 32)], 1):
        labelled(rig, received["labels"], 1, stamp, size)
        rig.until(lambda t=stamp: all(stamp_of(headed(got[-1])) == t for got in received.values()))
        last = {name: messages[-1] for name, messages in received.items()}
        assert {headed(m).header.frame_id for m in last.values()} == {"optical"}
        assert {(m.height, m.width) for name, m in last.items() if name not in UNSIZED} == {size}
    assert set(last["mask"].data) == {255}
    assert tuple(decode_color(last["color_labels"])[0, 0]) == nyu40().colors[1]
    assert last["mask/camera_info"].k[0] == 30
    assert np.frombuffer(last["points"].data, POINT)["z"] == pytest.approx(1.025)
    (floor,) = last["summary"].classes
    assert (floor.name, floor.share, floor.centroid.z) == ("floor", 1, pytest.approx(1.025))


@pytest.mark.skipif(
    "fastrtps" not in get_rmw_implementation_identifier(), reason="the profile is for Fast DDS"
)
def test_large_frames_lose_no_output_without_a_launch_file(start):
    rig, size = start(), (720, 1280)
    received = [rig.listen(output.name, qos=qos_profile_sensor_data) for output in OUTPUTS]
    rig.publisher("color/camera_info", CameraInfo).publish(camera_info(size, 1200.0))
    rig.camera()
    rig.until(
        lambda: all(received), rig.stream(lambda n, t: (color(n, t, (9, 16)), depth(n, t, (9, 16))))
    )
    for stamp in range(SECOND, 6 * SECOND, SECOND):
        rig.send(color(1, stamp, size), depth(1, stamp, size))
        rig.until(lambda t=stamp: all(stamp_of(headed(got[-1])) == t for got in received))
    assert all(sum(stamp_of(headed(m)) < 6 * SECOND for m in got) == 5 for got in received)


def test_one_node_gives_the_ground_and_the_people(start):
    rig, size = start(), (120, 160)
    drivable, mask, markers = (rig.listen(name) for name in ("drivable", "mask", "markers"))
    rig.publisher("color/camera_info", CameraInfo, LATCHED_QOS).publish(camera_info(size, 150.0))
    rig.camera()
    metres = np.full(size, np.nan, np.float32)
    metres[70:] = 0.5 * 150 / np.arange(10, 60)[:, None]
    ids = np.full((*size, 3), 1, np.uint8)
    metres[20:90, 60:90], ids[20:90, 60:90] = 2.5, 30
    send = rig.stream(lambda _, t: (image(ids, "rgb8", t), image(metres, "32FC1", t)))
    rig.until(lambda: drivable and mask and markers and rig.figures.get("camera_height_m"), send)
    assert float(rig.figures["camera_height_m"]) == pytest.approx(0.5, abs=0.01)
    assert decode_labels(drivable[-1])[95:].all()
    assert (decode_labels(mask[-1]) == 255 * (ids[..., 0] == 30)).all()
    _, box, name = markers[-1].markers
    assert (name.text, box.pose.position.z) == ("person 1", pytest.approx(2.5, abs=0.01))
    assert ("No ~/objects" in rig.log) == ("objects" not in [x.name for x in OUTPUTS])


def test_best_effort_cameras_are_heard_by_default(start):
    rig = start()
    labels = rig.listen("labels")
    rig.camera(qos_profile_sensor_data)
    warm(rig, labels)
    assert labels[0].encoding == "mono8"


def test_compressed_transports_follow_the_remapped_names(start):
    remap = ["color/image:=cam/rgb", "depth/image:=cam/depth/compressedDepth"]
    rig = start(remap=remap, color_transport="compressed", depth_transport="compresseddepth")
    labels, confidence = rig.listen("labels"), rig.listen("confidence")
    rig.publishers["color/image"] = rig.publisher("cam/rgb/compressed", CompressedImage)
    rig.publishers["depth/image"] = rig.publisher("cam/depth/compressedDepth", CompressedImage)
    send = rig.stream(lambda _, t: (compressed(color(7, t)), compressed(depth(9, t))))
    rig.until(lambda: labels and confidence, send)
    assert (set(labels[0].data), set(confidence[0].data)) == ({7}, {9})


def test_two_cameras_stay_apart_and_simulated_time_may_stand_still(start):
    rigs = [start(use_sim_time=True), start()]
    outputs = [rig.listen("labels") for rig in rigs]
    for number, (rig, labels) in enumerate(zip(rigs, outputs, strict=True)):
        rig.camera()
        rig.until(labels.__len__, rig.stream(lambda _, t, n=number: (color(n, t), depth(n, t))))
        rig.until(lambda r=rig: r.statuses and r.statuses[-1].message == "Labelling")
    assert [{m.data[0] for m in labels} for labels in outputs] == [{0}, {1}]
