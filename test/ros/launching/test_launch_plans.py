import pytest
from click.testing import CliRunner

from urnet_ros.cli.main import build_app
from urnet_ros.ros.launching.launch_plans import (
    REPLAY_ARGUMENTS,
    REPLAY_NODE_ARGUMENTS,
    camera_arguments,
    plan_cameras,
    plan_segment,
    replay_arguments,
)


def plan(**given):
    return plan_segment(given, {"PROFILE": "/my dds.xml"})


def test_with_no_arguments_a_realsense_is_started_and_the_node_keeps_its_defaults():
    found = plan()
    assert (found.starts_driver, found.hint, found.rviz_arguments) == (True, "", None)
    assert (found.namespace, found.parameter_types, found.parameter_files) == ("/", {}, [])
    assert found.remappings["depth/image"] == "/camera/camera/aligned_depth_to_color/image_raw"


@pytest.mark.parametrize(
    "given", [{"start_camera": "False"}, {"use_sim_time": "1"}, {"camera": "zed"}]
)
def test_where_no_driver_is_started_the_user_is_told_how(given):
    found = plan(**given)
    assert not found.starts_driver
    assert found.hint.startswith("To start the camera: PROFILE='/my dds.xml' ros2 launch")


@pytest.mark.parametrize("given", [{"color_topic": "/head/rgb"}, REPLAY_NODE_ARGUMENTS])
def test_topics_of_ones_own_start_no_driver_and_get_no_hint(given):
    found = plan(**given)
    assert (found.starts_driver, found.hint) == (False, "")
    assert found.remappings["color/image"] == given["color_topic"]


def test_a_pushed_namespace_holds_for_the_node_and_a_relative_camera():
    found = plan(ros_namespace="/robot", namespace="front", camera_prefix="cam")
    assert found.namespace == "/robot/front"
    assert found.remappings["color/image"] == "/robot/front/cam/color/image_raw"


def test_parameters_go_to_the_node_and_other_arguments_to_the_driver():
    found = plan(model="007", threads="2", serial_no="_1", global_params=[("a", 1)])
    assert found.parameter_types == {"model": str, "threads": None}
    assert found.driver_configurations == {"serial_no": "_1"}


def test_rviz_gets_the_presets_frame_or_the_given_one():
    assert plan(rviz="true").rviz_arguments[-2:] == ["-f", "camera_link"]
    assert plan(rviz="true", rviz_frame="map").rviz_arguments[-1] == "map"


def test_a_parameter_file_must_exist(tmp_path):
    path = tmp_path / "my robot.yaml"
    with pytest.raises(ValueError, match="robot.yaml', and there is no such file"):
        plan(params_file=str(path))
    path.touch()
    assert plan(params_file=str(path)).parameter_files == [str(path)]


def test_a_switch_that_is_neither_true_nor_false_is_named():
    with pytest.raises(ValueError, match="rviz is 'maybe'; expected true or false"):
        plan(rviz="maybe")


def test_replay_passes_on_only_what_was_given():
    given = {"bag": "-my bag", "rate": "0.5", "json": "", "wait": "True", "overwrite": "false"}
    expected = [
        "replay",
        "--attach",
        "/replay",
        "--rate=0.5",
        "--wait",
        "--model=m",
        "--",
        "-my bag",
    ]
    assert replay_arguments(given | {"model": "m", "rviz": "true"}) == expected


def test_every_argument_of_the_replay_launch_file_is_an_option_of_the_command():
    arguments = replay_arguments(
        dict.fromkeys([*REPLAY_ARGUMENTS, "model", "label_set", "bag"], "1")
    )
    error = CliRunner().invoke(build_app(), arguments).exception
    assert isinstance(error, ValueError) and "not a bag" in str(error)


def test_each_namespace_is_a_camera_of_one_process():
    given = {"namespace": "front, rear", "camera": "realsense,zed", "camera_prefix": "cam"}
    front, rear = plans = plan_cameras(given | {"rgb_camera.color_profile": "640,480,30"}, {})
    assert front.driver_configurations == {"rgb_camera.color_profile": "640,480,30"}
    assert (front.starts_driver, rear.starts_driver) == (True, False)
    arguments = camera_arguments(plans)
    assert arguments[6:9] == ["--camera", "/rear", "color/image=/rear/cam/rgb/color/rect/image"]


def test_each_realsense_gets_its_own_serial_number():
    plans = plan_cameras({"namespace": "a,b", "serial_no": "_1,_2", "camera_prefix": "a,b"}, {})
    assert [x.driver_configurations["serial_no"] for x in plans] == ["_1", "_2"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"namespace": "a,b"}, "need their serial numbers"),
        ({"namespace": "a,b", "serial_no": "_1,_2"}, "need names of their own"),
        ({"namespace": "a,/a", "start_camera": "false"}, "expected different names"),
        ({"camera": "zed,zed"}, "camera has 2 values, and namespace has 1"),
    ],
)
def test_cameras_that_cannot_be_told_apart_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        plan_cameras(given, {})


@pytest.mark.parametrize(
    ("version", "image"),
    [("", "image_rect_raw"), ("4.56.10", "image_rect_raw"), ("4.57.4", "image_raw")],
)
def test_a_d405s_topic_follows_the_installed_driver(version, image):
    (found,) = plan_cameras({"camera": "d405"}, {}, lambda _: version)
    assert found.remappings["color/image"] == f"/camera/camera/color/{image}"
