from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from urnet_ros.ros import transport
from urnet_ros.ros.transport import OWN_FILES, OWN_VARIABLES, shared_memory_environment


@pytest.fixture(autouse=True)
def room(monkeypatch, tmp_path):
    """A shell with no DDS settings, on a machine with free shared memory."""
    for name in (*OWN_VARIABLES, "RMW_IMPLEMENTATION", "ROS_LOCALHOST_ONLY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    usage = SimpleNamespace(free=2**30)
    monkeypatch.setattr(transport, "SHARED_MEMORY", tmp_path)
    monkeypatch.setattr(transport.shutil, "disk_usage", lambda _: usage)
    return usage


def texts(tag):
    (path,) = set(shared_memory_environment().values())
    return [element.text for element in ElementTree.parse(path).iterfind(f".//{{*}}{tag}")]


def test_the_profile_holds_whole_frames_and_reaches_other_computers():
    assert texts("segment_size") == [str(64 * 2**20)]
    assert texts("type") == ["SHM", "UDPv4"]
    assert texts("address") == []


def test_localhost_only_stays_on_loopback(monkeypatch):
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    assert texts("segment_size") == [str(64 * 2**20)]
    assert texts("address") == ["127.0.0.1"]


@pytest.mark.parametrize("name", [*OWN_VARIABLES, "RMW_IMPLEMENTATION"])
def test_a_setting_of_the_user_stands(monkeypatch, name):
    monkeypatch.setenv(name, "theirs")
    assert shared_memory_environment() == {}


@pytest.mark.parametrize("name", OWN_FILES)
def test_a_profile_in_the_working_folder_stands(tmp_path, name):
    (tmp_path / name).touch()
    assert shared_memory_environment() == {}


def test_dockers_small_shared_memory_is_named(room, caplog):
    room.free = 64 * 2**20
    assert shared_memory_environment() == {}
    assert "64 MB free" in caplog.text and "--shm-size" in caplog.text
