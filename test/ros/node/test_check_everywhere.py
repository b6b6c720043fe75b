"""One table of cameras, through every interface, with one outcome.

An outcome is the title of the refusal, or else the mean of the depth that reaches the network, in
millimetres modulo 256: the stand-in for the network publishes that as its confidence.
"""

import json
import re
from dataclasses import asdict, dataclass, field

import numpy as np
import pytest
from rig import image
from sensor_msgs.msg import CameraInfo
from stand_in import StandIn

from urnet_ros import Calibration, CameraStream
from urnet_ros.camera.decode import decode_labels
from urnet_ros.camera.encode import (
    CAMERA_INFO,
    IMAGE,
    camera_info_fields,
    header_fields,
    image_fields,
)
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND
from urnet_ros.camera.transforms import TF_MESSAGE
from urnet_ros.data.bags.message_types import serialize
from urnet_ros.data.bags.reader import Record
from urnet_ros.data.bags.writer import write_bag
from urnet_ros.data.images import write_image
from urnet_ros.data.layouts import open_dataset
from urnet_ros.data.recording import ReadOptions
from urnet_ros.data.sources import open_recording, open_source
from urnet_ros.evaluation.bench.suite import bench_frames
from urnet_ros.ros.clients.replay import Playback, replay
from urnet_ros.ros.clients.session import Session
from urnet_ros.ros.messages import is_installed, message_class, to_message
from urnet_ros.ros.node.inputs import TF_STATIC_QOS
from urnet_ros.ros.node.publishers import LATCHED_QOS
from urnet_ros.runtime.model_options import ModelOptions

RGB = np.random.default_rng(0).integers(0, 40, (48, 64, 3), np.uint8) * np.uint8(6)
COLOR = Calibration(64, 48, 60, 60, 31.5, 23.5)
WIDER = Calibration(64, 48, 40, 40, 31.5, 23.5)
RAMP = np.tile(np.linspace(0, 1, 64), (48, 1))


def flat(value, dtype=np.uint16, size=(48, 64)):
    return np.full(size, value, dtype)


@dataclass
class Case:
    outcome: str | int
    depth: np.ndarray = field(default_factory=lambda: flat(1124))
    cameras: dict = field(default_factory=dict)
    scale: float = 0.0
    forward: float | None = None  # how many metres the depth sensor stands before the colour one


CASES = {
    "aligned": Case(100),
    "float metres": Case(100, flat(1.124, np.float32), {"color": COLOR, "depth": COLOR}),
    "half size, same view": Case(
        100, flat(1124, size=(24, 32)), {"color": COLOR, "depth": COLOR.resized(32, 24)}
    ),
    "half size, no calibration": Case("Unaligned depth", flat(1124, size=(24, 32))),
    "another lens": Case("Unaligned depth", cameras={"color": COLOR, "depth": WIDER}),
    "another lens, with its pose": Case(
        110, cameras={"color": COLOR, "depth": WIDER}, forward=0.01
    ),
    "stale 16:9 calibration": Case(
        100, cameras={"color": Calibration(128, 72, 90, 90, 64, 36), "depth": COLOR}
    ),
    "two 16:9 lenses": Case(
        "Unaligned depth", cameras={"color": COLOR.resized(64, 36), "depth": WIDER.resized(64, 36)}
    ),
    "float millimetres": Case("Wrong depth unit", flat(1124, np.float32)),
    "a picture of depth": Case("Wrong depth unit", (255 * RAMP).astype(np.uint16)),
    "another unit, stated": Case(100, flat(5620), scale=0.0002),
    "no readings": Case(0, flat(0)),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def outcome(run):
    try:
        return round(float(np.mean(run())))
    except ValueError as error:
        return re.search("Unaligned depth|Wrong depth unit|$", str(error))[0] or str(error)


def seen(frame):
    return CameraStream(StandIn("sound"), guide="none").label_one(frame).confidence


def transform_fields(case):
    shift, turn = {"x": 0.0, "y": 0.0, "z": case.forward}, {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}
    link = {"header": header_fields(0, "color"), "child_frame_id": "depth"}
    return {"transforms": [link | {"transform": {"translation": shift, "rotation": turn}}]}


@pytest.fixture
def bag(case, tmp_path):
    with write_bag(tmp_path / "bag", "mcap", 5) as writer:
        if case.forward:
            writer.write(
                Record(
                    "/tf_static", TF_MESSAGE, 0, serialize(TF_MESSAGE, transform_fields(case), {})
                )
            )
        for stamp in (SECOND, SECOND + SECOND // 10):
            for role, pixels in (("color", RGB), ("depth", case.depth)):
                messages = {"image": (IMAGE, image_fields(pixels))}
                if role in case.cameras:
                    messages["camera_info"] = CAMERA_INFO, camera_info_fields(case.cameras[role])
                for name, (type_, fields) in messages.items():
                    data = serialize(type_, fields, header_fields(stamp, role))
                    writer.write(Record(f"/{role}/{name}", type_, stamp, data))
    return tmp_path / "bag"


@pytest.fixture
def folder(case, tmp_path):
    for name in ("rgb", "depth", "labels"):
        (tmp_path / name).mkdir()
    write_image(tmp_path / "rgb/0.png", RGB)
    write_image(tmp_path / "labels/0.png", flat(0, np.uint8))
    np.save(tmp_path / "depth/0.npy", case.depth)
    (tmp_path / "classes.txt").write_text("wall\nfloor")
    (tmp_path / "dataset.yaml").write_text(f"depth_scale: {case.scale}" * bool(case.scale))
    if cameras := {role: asdict(camera) for role, camera in case.cameras.items()}:
        if case.forward:
            cameras["depth_to_color"] = [
                [1, 0, 0, 0],
                [0, 1, 0, 0],
                [0, 0, 1, case.forward],
                [0, 0, 0, 1],
            ]
        (tmp_path / "intrinsics.json").write_text(json.dumps(cameras))
    return tmp_path


def first(recording):
    return next(recording.frames())


def test_a_bag(case, bag):
    options = ReadOptions(depth_scale=case.scale)
    assert outcome(lambda: seen(first(open_recording(bag, options)))) == case.outcome


def test_a_folder(case, folder):
    assert outcome(lambda: seen(first(open_recording(folder)))) == case.outcome


def test_a_data_set_that_is_scored(case, folder):
    assert outcome(lambda: seen(first(open_source(folder, "val", ReadOptions())))) == case.outcome


def test_a_data_set_that_is_trained_on(case, folder):
    assert outcome(lambda: seen(Frame(RGB, open_dataset(folder, "train")[0].depth))) == case.outcome


def test_the_benchmark(case, folder):
    assert outcome(lambda: seen(bench_frames(folder)[0])) == case.outcome


@pytest.mark.parametrize("name", [x for x in CASES if not (CASES[x].cameras or CASES[x].scale)])
def test_python(name):
    stream, case = CameraStream(StandIn("sound"), guide="none"), CASES[name]
    assert outcome(lambda: stream(RGB, case.depth, 0).confidence) == case.outcome


def live_outcome(case):
    """Without tf2_msgs, as with the ROS 2 wheels, the node cannot know a pose and must refuse."""
    return "Unaligned depth" if case.forward and not is_installed(TF_MESSAGE) else case.outcome


def test_the_node_and_a_replay_into_it(case, bag, start):
    rig = start(depth_scale=case.scale)
    received = rig.listen("confidence")
    for role, camera in case.cameras.items():
        info = to_message(CameraInfo, camera_info_fields(camera))
        rig.publisher(f"{role}/camera_info", CameraInfo, LATCHED_QOS).publish(info)
    if case.forward and is_installed(TF_MESSAGE):
        cls = message_class(TF_MESSAGE)
        rig.publisher("/tf_static", cls, TF_STATIC_QOS).publish(
            to_message(cls, transform_fields(case))
        )
    rig.camera()
    rig.spin(1)  # for the calibrations to arrive
    send = rig.stream(lambda _, t: (image(RGB, "", t, "color"), image(case.depth, "", t, "depth")))
    rig.until(lambda: received or int(rig.figures.get("dropped_unusable", 0)), send)

    def published():
        if not received:
            raise ValueError(rig.statuses[-1].message)
        return decode_labels(received[-1])

    assert outcome(published) == live_outcome(case)

    def replayed():
        recording = open_recording(bag, ReadOptions(depth_scale=case.scale))
        fresh = start()
        evaluation = replay(
            Session(fresh.node, fresh.executor), recording, Playback(ModelOptions(), wait=True)
        )
        return evaluation.summary["confidence"] * 2.55

    assert outcome(replayed) == live_outcome(case)
