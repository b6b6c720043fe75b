import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import urnet_ros
from urnet_ros.ros import installation

ROOT = Path(__file__).resolve().parents[1]


def loaded_by(*modules):
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_messages_load_no_network():
    assert not loaded_by("urnet_ros.msg") & {"torch", "cv2"}


def test_launch_files_need_nothing_from_the_venv():
    """`ros2 launch` runs on the system's Python."""
    source = "".join(path.read_text() for path in (ROOT / "launch").glob("*.py"))
    modules = re.findall(r"^from (urnet_ros\S*) import", source, re.MULTILINE)
    assert not loaded_by(*modules) & {
        "torch",
        "cv2",
        "PIL",
        "rich",
        "safetensors",
        "click",
        "pydantic",
    }


def test_pip_and_colcon_give_one_version():
    pip = re.search(r'^version = "(.+)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    assert f"<version>{pip[1]}</version>" in (ROOT / "package.xml").read_text()
    assert urnet_ros.__version__ == pip[1]


@pytest.mark.parametrize(
    ("missing", "advice"), [("rclpy", "Source a"), ("urnet_ros.msg", "C.. compiler")]
)
def test_an_install_without_the_node_says_what_it_lacks(monkeypatch, missing, advice):
    monkeypatch.setattr(installation, "find_spec", lambda name: name != missing)
    with pytest.raises(OSError, match=advice):
        installation.require_ros()


def test_no_file_name_or_class_name_means_two_things():
    """A command's module may have the name of the module that does its work."""
    paths = [x for x in (ROOT / "urnet_ros").rglob("[!_]*.py") if x.parent.name != "commands"]
    classes = [name for x in paths for name in re.findall(r"^class (\w+)", x.read_text(), re.M)]
    names = Counter([*(path.name for path in paths), *classes])
    assert [name for name, count in names.items() if count > 1] == []


def test_the_python_names_that_the_docs_show_exist():
    pages = "".join(x.read_text() for x in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    imports = re.findall(r"^from urnet_ros\S* import .*", pages, re.MULTILINE)
    assert len(imports) > 5
    exec("\n".join([*imports, "from urnet_ros.runtime.normalise import Normalise"]), {})


@pytest.mark.parametrize("where", ["", "def test_it():\n    "])
def test_an_unexpected_skip_fails_a_strict_run(tmp_path, where):
    shutil.copy(ROOT / "test/conftest.py", tmp_path)
    (tmp_path / "test_a.py").write_text(f"import pytest\n{where}pytest.importorskip('no_such')")
    command = [sys.executable, "-m", "pytest", "--strict-skips", "-p", "no:cacheprovider"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and "Unexpected skip" in result.stdout


def test_a_start_from_the_compile_cache_loads_no_torch(model):
    code = (
        "import sys, numpy, urnet_ros;"
        f"stream = urnet_ros.CameraStream({str(model)!r}, device='cpu', backend='openvino');"
        "stream(numpy.zeros((*stream.segmenter.input_size, 3), 'uint8')).overlay();"
        "print('torch' in sys.modules)"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert outputs[1].strip() == "False"
