import os
import subprocess
import sys

import pytest

from urnet_ros.utils.atomic import atomic_write

KILLED = """
import os, sys, pathlib
from urnet_ros.utils.atomic import atomic_write
with atomic_write([pathlib.Path(sys.argv[1])]) as (temporary,):
    temporary.write_text("half")
    os._exit(9)
"""


def age(folder):
    for path in folder.rglob("*"):
        os.utime(path, (0, 0))


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    target = tmp_path / "a.txt"
    target.write_text("old")
    with pytest.raises(OSError), atomic_write([target]) as (temporary,):
        temporary.write_text("half")
        raise OSError("No space left on device")
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


def test_the_next_write_removes_what_a_killed_one_left_but_not_a_running_ones(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "killed"])
    assert len(list(tmp_path.iterdir())) == 1
    age(tmp_path)
    with atomic_write([tmp_path / "a"]) as (running,):
        running.write_text("a")
        age(tmp_path)
        with atomic_write([tmp_path / "b"]) as (other,):
            other.write_text("b")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
