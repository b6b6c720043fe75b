import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from urnet_ros.ros import installation

ROOT = Path(__file__).resolve().parents[1]


def loaded_by(*modules):
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@pytest.mark.skipif(not find_spec("urnet_ros.msg"), reason="the messages are not built")
def test_messages_load_no_network():
    assert not loaded_by("urnet_ros.msg") & {"torch", "cv2"}


@pytest.mark.skipif(not find_spec("rclpy"), reason="needs ROS 2")
def test_launch_files_need_nothing_from_the_venv():
    """`ros2 launch` runs on the system's Python."""
    source = "".join(path.read_text() for path in (ROOT / "launch").glob("*.py"))
    modules = re.findall(r"^from (urnet_ros\S*) import", source, re.MULTILINE)
    assert not loaded_by(*modules) & {"torch", "cv2", "PIL", "rich", "safetensors", "typer"}


def test_pip_and_colcon_give_one_version():
    pip = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    assert f"<version>{pip[1]}</version>" in (ROOT / "package.xml").read_text()


@pytest.mark.parametrize(
    ("missing", "advice"), [("rclpy", "Source a"), ("urnet_ros.msg", "C.. compiler")]
)
def test_an_install_without_the_node_says_what_it_lacks(monkeypatch, missing, advice):
    monkeypatch.setattr(installation, "find_spec", lambda name: name != missing)
    with pytest.raises(OSError, match=advice):
        installation.require_ros()
