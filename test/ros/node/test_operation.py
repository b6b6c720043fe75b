import signal
import subprocess
import sys

import pytest
from lifecycle_msgs.msg import Transition
from rcl_interfaces.srv import DescribeParameters
from rig import COMPRESSED, REAL, TIMEOUT, anonymous_mb, color, depth, image
from scenarios import PERIOD, disturbances, labelled, play, restart_camera, send_malformed, warm

import urnet_ros
from urnet_ros import CameraStream
from urnet_ros.camera.pairing import stamp_of
from urnet_ros.ros.node.settings import PARAMETERS


def test_a_mistyped_parameter_is_named_and_another_nodes_is_not(start):
    rig = start(Max_Rate=5, confidence_treshold=0.5, robot_radius=0.2, use_sim_time=False)
    rig.until(lambda: "Ready" in rig.log)
    assert "no parameter Max_Rate; did you mean max_rate?" in rig.log
    assert "did you mean confidence_threshold?" in rig.log
    assert rig.log.count("no parameter") == 2


def test_lifecycle_by_hand(start):
    rig = start(autostart=False, model="fails_at_once")
    assert not rig.transition(Transition.TRANSITION_CONFIGURE)
    rig.says("Cannot start: RuntimeError: the device is gone")
    assert rig.set("model", "sound").successful
    assert rig.transition(Transition.TRANSITION_CONFIGURE)
    labels = rig.listen("labels")
    for _ in range(2):
        assert rig.transition(Transition.TRANSITION_ACTIVATE)
        assert not rig.transition(Transition.TRANSITION_ACTIVATE)
        rig.camera()
        warm(rig, labels)
        assert rig.transition(Transition.TRANSITION_DEACTIVATE)
        rig.until(lambda: not any(p.get_subscription_count() for p in rig.publishers.values()))
    assert rig.transition(Transition.TRANSITION_CLEANUP)
    rig.until(lambda: not rig.node.count_publishers(f"{rig.namespace}/urnet/labels"))
    assert rig.stop() == 0


def test_the_default_node_reports_its_guide_and_cleanup_frees_both_models(start, room, shipped):
    CameraStream(shipped).warm_up((480, 640))  # At the guide's priority, compiling is slow.
    rig = start(REAL)
    rig.listen("labels")
    rig.camera()
    frame = lambda _, t: (image(room[0], "rgb8", t), image(room[1], "16UC1", t))  # noqa: E731
    rig.until(lambda: rig.figures.get("guide_age_ms"), rig.stream(frame))
    assert 0 < float(rig.figures["guide_rate_hz"]) <= 2
    assert "guided by dinov2" in rig.figures["model"]
    loaded = anonymous_mb(rig.process)
    assert rig.transition(Transition.TRANSITION_DEACTIVATE)
    rig.spin(2)  # for the guide to finish its frame
    assert rig.transition(Transition.TRANSITION_CLEANUP)
    assert anonymous_mb(rig.process) < loaded - 50


def test_parameters_change_while_running_and_bad_values_do_no_harm(start):
    rig = start()
    mask, overlay = rig.listen("mask"), rig.listen("overlay")
    rig.camera()
    send = rig.stream(lambda _, stamp: (color(1, stamp), depth(1, stamp)))
    assert rig.set("mask_classes", ["floor", "door"]).successful
    assert rig.set("overlay_opacity", 0).successful
    for name, value, reason in [
        ("overlay_opacity", 1.5, "range"),
        ("overlay_opacity", float("nan"), "nan"),
        ("confidence_threshold", 50, "0 to 1"),
        ("max_rate", "fast", "expected a number"),
        ("mask_classes", ["flor"], "did you mean 'floor'"),
        ("model", "another", "only while the node is unconfigured"),
    ]:
        result = rig.set(name, value)
        assert not result.successful
        assert reason in result.reason
    rig.until(lambda: mask and overlay, send)
    assert (set(mask[-1].data), set(overlay[-1].data)) == ({255}, {1})
    assert rig.set("max_rate", 0.1).successful
    rig.until(lambda: int(rig.figures.get("dropped_rate_limit", 0)) > 0, send)

    request = DescribeParameters.Request(names=list(PARAMETERS))
    described = rig.call(DescribeParameters, "describe_parameters", request).descriptors
    assert all(descriptor.description for descriptor in described)
    assert described[list(PARAMETERS).index("max_rate")].floating_point_range[0].to_value == 1000


@pytest.mark.parametrize(
    ("parameters", "error"),
    [
        ({"model": "fails_at_once"}, "the device is gone"),
        ({"overlay_opacity": 2.0}, "overlay_opacity"),
        ({"mask_classes": ["dog"]}, "there is no class 'dog'"),
    ],
)
def test_a_fault_at_start_gives_one_error_and_a_failing_exit(start, parameters, error):
    rig = start(**parameters)
    assert rig.process.wait(120) == 1
    assert rig.log.count("[ERROR]") == 1
    assert error in rig.log
    assert "Traceback" not in rig.log
    assert "Ready" not in rig.log


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("fails_later", "Back end failed: RuntimeError: the device is gone"),
        ("fails_outside_the_network", "Internal error: ZeroDivisionError"),
    ],
)
def test_a_later_failure_ends_the_node_and_says_where_it_was(start, model, words):
    rig = start(model=model)
    rig.listen("labels")
    rig.camera()
    rig.until(lambda: rig.process.poll() is not None, rig.stream())
    assert rig.process.returncode == 1
    assert words in rig.log


def run_node(*arguments):
    done = subprocess.run(
        [sys.executable, *REAL, *arguments], capture_output=True, text=True, timeout=TIMEOUT
    )
    return done.returncode, done.stdout + done.stderr


def test_help_and_version_start_no_node():
    assert run_node("--version") == (0, f"{urnet_ros.__version__}\n")
    status, text = run_node("--help")
    assert status == 0 and all(f"  {name}: " in text for name in PARAMETERS)


def test_a_parameter_file_with_a_tab_is_named(tmp_path):
    (tmp_path / "mine.yaml").write_text("/**:\n\tros__parameters:\n\t\tmax_rate: 5\n")
    status, text = run_node("--ros-args", "--params-file", str(tmp_path / "mine.yaml"))
    assert status == 1 and "Traceback" not in text
    assert "mine.yaml" in text and "never tabs" in text


def test_nothing_is_labelled_for_nobody(start):
    rig = start(model="fails_later")
    rig.camera()
    rig.until(lambda: int(rig.figures.get("pairs", 0)) > 10, rig.stream())
    assert rig.figures["labelled"] == "0"
    assert rig.statuses[-1].message == "Idle: nobody subscribes to an output"


def test_a_slow_model_gets_the_newest_pair_and_drops_are_counted(start):
    rig = start(model="slow")
    labels = rig.listen("labels")
    rig.camera()
    warm(rig, labels)
    for number in range(29):
        rig.send(color(number, number * PERIOD), depth(number, number * PERIOD))
        rig.spin(0.01)
    labelled(rig, labels, 29, 29 * PERIOD)
    assert len([message for message in labels if stamp_of(message) < 30 * PERIOD]) < 20
    rig.until(lambda: int(rig.figures.get("dropped_busy", 0)) >= 5)


def test_output_resumes_after_every_disturbance_and_no_pair_is_mismatched(start):
    rig = start()
    labels, confidence = rig.listen("labels"), rig.listen("confidence")
    pairs = {}
    for name, frames in disturbances().items():
        restart_camera(rig)
        warm(rig, labels, confidence)
        pairs[name] = play(rig, labels, confidence, frames)
    assert pairs["bag loops"] == 100


@pytest.mark.parametrize("transports", [{}, COMPRESSED])
def test_the_next_good_pair_is_labelled_after_malformed_messages(start, transports):
    rig = start(**transports)
    assert send_malformed(rig, 200) > 50
    assert rig.stop() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_busy_node_stops_cleanly(start, number):
    rig = start(model="slow")
    labels = rig.listen("labels")
    rig.camera()
    rig.until(lambda: labels, rig.stream())
    assert rig.stop(number) == 0
    assert "Traceback" not in rig.log
    assert "[ERROR]" not in rig.log


def test_a_signal_does_not_wait_for_the_model_to_load(start):
    rig = start(model="never_loads")
    rig.until(lambda: "Loading" in rig.log)
    assert rig.stop() == 0
    assert "Traceback" not in rig.log
