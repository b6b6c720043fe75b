"""segment.launch.py, where ROS 2's launch packages are installed."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from urnet_ros.ros.transport import OWN_VARIABLES, loopback_environment

# Not importorskip: importing launch changes how every logger in this process behaves.
pytestmark = pytest.mark.skipif(
    not all(map(find_spec, ("launch_ros", "launch_testing"))), reason="needs ROS 2's launch"
)

HERE = Path(__file__).resolve().parent


@pytest.fixture
def run(tmp_path):
    """Run a command where a stand-in for realsense2_camera is installed."""
    index = tmp_path / "share/ament_index/resource_index/packages"
    launch_folder = tmp_path / "share/realsense2_camera/launch"
    for folder in (index, launch_folder):
        folder.mkdir(parents=True)
    (index / "realsense2_camera").touch()
    (launch_folder / "rs_launch.py").symlink_to(HERE / "rs_launch.py")
    env = {name: value for name, value in os.environ.items() if name not in OWN_VARIABLES}
    env["AMENT_PREFIX_PATH"] = os.pathsep.join([str(tmp_path), env["AMENT_PREFIX_PATH"]])
    env.update(loopback_environment(), ROS_LOG_DIR=str(tmp_path))
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return lambda *command: subprocess.run(command, env=env, cwd=tmp_path, timeout=600, **output)


def test_launch_testing_cases(run):
    # In a process of their own, because launch_testing's pytest plugin needs an old pytest.
    result = run(sys.executable, "-m", "launch_testing.launch_test", HERE / "segment_cases.py")
    assert result.returncode == 0, result.stdout
    assert result.stdout.count("is running already") == 1


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("camera:=kinect", "the presets are realsense"),
        ("params_file:=missing.yaml", "'missing.yaml', and there is no such file"),
        ("threads:=many", "threads is 'many'; expected a whole number"),
    ],
)
def test_a_bad_argument_is_named(run, argument, message):
    launch_file = HERE.parents[2] / "launch/segment.launch.py"
    assert message in run("ros2", "launch", launch_file, "start_camera:=false", argument).stdout
