import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from urnet_ros.camera import check
from urnet_ros.camera.exposure import Exposure
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.runtime import weights
from urnet_ros.runtime.model_info import ModelInfo, Normalisation
from urnet_ros.runtime.normalise import Normalise

INPUT_SIZE = (64, 96)
# What a clean clone lacks on a machine with no GPU and no ROS install.
EXPECTED_SKIPS = (
    "needs an NVIDIA GPU",
    "needs the real sample files",
    "needs ROS 2's launch",
    "needs OpenCV 5",
    *(
        f"could not import '{name}"
        for name in ("cv_bridge", "message_filters", "sensor_msgs_py", "vision_msgs")
    ),
)


def pytest_addoption(parser):
    parser.addoption(
        "--strict-skips", action="store_true", help="Fail on a skip that CI does not expect."
    )


def _fail_if_unexpected(report, config):
    if report.skipped and config.getoption("strict_skips"):
        reason = report.longrepr[2]
        if not any(expected in reason for expected in EXPECTED_SKIPS):
            report.outcome, report.longrepr = "failed", f"Unexpected skip. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_unexpected((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_unexpected((yield), collector.config)


def _frame(height=120, width=180, seed=0):
    """Smooth random colour, and depth in millimetres with a hole."""
    random = np.random.default_rng(seed)
    rgb = cv2.resize(random.integers(0, 256, (4, 6, 3), np.uint8), (width, height))
    depth = cv2.resize(random.integers(500, 6000, (4, 6), np.uint16), (width, height))
    depth[: height // 5, : width // 5] = 0
    return rgb, depth


@pytest.fixture(scope="session", autouse=True)
def own_compile_cache(tmp_path_factory):
    """Keeps the tests' models out of the user's cache, and Hugging Face's where it is."""
    with pytest.MonkeyPatch.context() as patch:
        usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(usual / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared/data"
    if not folder.is_dir():
        pytest.skip("needs the real sample files")
    return folder


@pytest.fixture(scope="session")
def make_frame():
    return _frame


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    """Saves a random network whose norms have seen frames, so that its labels vary."""

    def make(architecture="urnet-t", rule=None, seed=0, **options):
        torch.manual_seed(seed)
        label_set = LabelSet.from_names(["wall", "floor", "chair", "table", "person"])
        rule = rule or Normalisation()
        info = ModelInfo(architecture, INPUT_SIZE, label_set, rule, options)
        net = info.build()
        for module in net.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        rgb, depth = map(np.stack, zip(*(_frame(*INPUT_SIZE, i) for i in range(4)), strict=True))
        inputs = torch.tensor(rgb).permute(0, 3, 1, 2), torch.tensor(depth / 1000)[:, None]
        with torch.no_grad():
            net(*Normalise(rule)(*(x.float() for x in inputs)))
        path = tmp_path_factory.mktemp("models") / f"{architecture}.safetensors"
        weights.save(path, net, info)
        return path

    return make


@pytest.fixture(scope="session")
def model(make_model):
    return make_model()


@pytest.fixture(scope="session")
def reference(model):
    from urnet_ros import Segmenter

    return Segmenter(model, backend="torch", device="cpu")


@pytest.fixture(scope="session")
def assert_agrees():
    """Checks a segmenter against another on a frame, allowing a share of error."""

    def compare(segmenter, reference, frame, error):
        found, expected = segmenter(*frame), reference(*frame)
        assert len(np.unique(expected.labels)) > 1
        assert (found.labels != expected.labels).mean() < 0.02 + error
        assert np.abs(found.confidence.astype(int) - expected.confidence).mean() < 1 + 100 * error
        logits, exact = segmenter.logits(*frame), reference.logits(*frame)
        assert np.linalg.norm(logits - exact) < error * np.linalg.norm(exact)

    return compare


@pytest.fixture(scope="session")
def shipped():
    """The default model, as users get it."""
    from urnet_ros import Segmenter

    return Segmenter()


@pytest.fixture(scope="session")
def room():
    """The demo's frame at 640x480: RGB, and depth in millimetres."""
    from urnet_ros.data.demo_frame import demo_frame

    frame = demo_frame()
    return frame.rgb[20:, 100:740].copy(), frame.depth[20:, 100:740].copy()


@pytest.fixture
def any_exposure(monkeypatch):
    """For frames whose plain colours carry numbers, and would count as blind or be brightened."""
    monkeypatch.setattr(check, "assess_exposure", lambda *_: Exposure())
