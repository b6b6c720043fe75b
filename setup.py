"""Let pip compile the messages with the CMake build that colcon runs, where it can."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

NAME = "urnet_ros"
SOURCE = Path(__file__).resolve().parent
RESOURCES = ("config", "models", "msg", "recipes")


def obstacle() -> str | None:
    """Say why pip cannot compile the messages on this machine."""
    if os.environ.get("URNET_NO_MESSAGES"):  # for a package index that lacks the ROS 2 wheels
        return "URNET_NO_MESSAGES is set"
    if os.environ.get("ROS_DISTRO"):
        return "a ROS install is sourced, so colcon has to build them"
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or sys.version_info >= (3, 15):
        return "there are no ROS 2 wheels for this platform"
    for tool in (os.environ.get("CC") or "cc", os.environ.get("CXX") or "c++", "make"):
        if subprocess.run(f"{tool} --version", shell=True, capture_output=True).returncode:
            return f"{tool} does not run"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "the Python headers are not installed"
    return None


def generators() -> list[str]:
    """List the wheels that generate messages."""
    lines = (SOURCE / "cmake/requirements.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def cmake_environment(site_packages: Path) -> dict[str, str]:
    """Point CMake at the ROS 2 wheels in <prefix>/lib/python3.X/site-packages."""
    prefix = site_packages.parents[2]
    libraries = [prefix / "lib", *site_packages.glob("ros_*.libs")]
    return os.environ | {
        "AMENT_PREFIX_PATH": str(prefix),
        "CMAKE_PREFIX_PATH": str(prefix),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
    }


def compile_messages(stage: Path, env: dict[str, str]) -> None:
    """Configure, build and install into `stage`."""
    options = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": stage,
        "BUILD_TESTING": "OFF",
        "Python3_EXECUTABLE": sys.executable,
        "PYTHON_INSTALL_DIR": "python",
        "URNET_PIP": "ON",
    }
    # A new folder each time: CMake's cache would remember pip's last build environment.
    with tempfile.TemporaryDirectory() as build:
        for arguments in (
            ["-S", SOURCE, "-B", build, *(f"-D{key}={value}" for key, value in options.items())],
            ["--build", build, "--parallel", os.cpu_count() or 1],
            ["--install", build],
        ):
            subprocess.run(["cmake", *map(str, arguments)], env=env, check=True)
    (stage / "python" / NAME / "__init__.py").unlink()  # the generator's empty one


class BuildMessages(build_ext):
    """Add the generated messages, and what ROS 2 finds the package by."""

    def run(self) -> None:
        ament = importlib.util.find_spec("ament_package")
        if not (ament and shutil.which("cmake")):  # with --no-build-isolation
            self.warn("leaving out the node's messages: cmake/requirements.txt is not installed")
            return
        stage = Path(self.build_temp, "stage").resolve()
        shutil.rmtree(stage, ignore_errors=True)
        compile_messages(stage, cmake_environment(Path(ament.origin).resolve().parents[1]))
        # An editable wheel takes nothing from build_lib, so there the modules travel as data.
        site_packages = os.path.relpath(sysconfig.get_path("platlib"), sys.prefix)
        modules = stage / site_packages if self.editable_mode else self.build_lib
        unneeded = shutil.ignore_patterns("__pycache__", "*.c")
        shutil.copytree(
            stage / "python" / NAME, Path(modules, NAME), ignore=unneeded, dirs_exist_ok=True
        )
        # Type-support libraries go to <venv>/lib, where ROS 2 loads them by name.
        self.distribution.data_files = [
            (str(path.parent.relative_to(stage)), [os.path.relpath(path)])
            for folder in ("lib", "share", "include")
            for path in sorted((stage / folder).rglob("*"))
            if path.is_file()
        ]
        if self.editable_mode:  # setuptools runs this step for ordinary wheels only
            self.run_command("install_data")

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


class BuildWithResources(build_py):
    """Put weights, configuration and recipes inside the package (see resources.py)."""

    def run(self) -> None:
        if self.editable_mode:
            return
        package = Path(self.build_lib, NAME)
        shutil.rmtree(package, ignore_errors=True)  # or files deleted since the last build stay
        super().run()
        for name in RESOURCES:
            shutil.copytree(SOURCE / name, package / "share" / name)


commands = {"build_py": BuildWithResources, "build_ext": BuildMessages}
if reason := obstacle():
    print(f"warning: leaving out the node's messages: {reason}", file=sys.stderr)
    setup(cmdclass=commands)
else:
    # The empty extension makes setuptools run BuildMessages and tag the wheel as binary.
    messages = Extension(f"{NAME}._messages", [])
    setup(cmdclass=commands, ext_modules=[messages], setup_requires=generators())
