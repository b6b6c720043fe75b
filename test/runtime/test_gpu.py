"""Machines with a GPU that torch cannot use, as their driver's files and torch describe them."""

import re

import pytest
import torch

from urnet_ros import Segmenter
from urnet_ros.runtime import gpu
from urnet_ros.runtime.backends import present

DRIVER = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  {}.104.05  Sat Aug 19 01:15:15 UTC 2023"


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def describe(driver=None, jetson=False, cuda="13.0", capability=None):
        for name, text in (("_DRIVER", driver and DRIVER.format(driver)), ("_JETSON", jetson)):
            monkeypatch.setattr(gpu, name, tmp_path / name)
            if text:
                (tmp_path / name).write_text(str(text))
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(capability))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(gpu, "_kernel_error", lambda: "no kernel image is available")

    return describe


@pytest.mark.parametrize(
    ("described", "words"),
    [
        ({"driver": 535}, "built for CUDA 13.0.*torch for CUDA 12,"),
        ({"driver": 580, "cuda": None}, "without CUDA.*torch for CUDA 13,"),
        ({"jetson": True}, "for your JetPack"),
        ({"driver": 580, "capability": (6, 1)}, "no kernel image.*CUDA 12.6"),
    ],
)
def test_the_warning_names_the_cause_and_a_build_that_fits(machine, described, words):
    machine(**described)
    assert re.search(words, gpu.gpu_warning().detail)


def test_a_machine_with_no_gpu_gets_no_warning(machine):
    machine()
    assert gpu.gpu_warning() is None


def test_auto_runs_on_the_cpu_and_says_so_unless_the_cpu_was_asked_for(machine, model, caplog):
    machine(driver=580, capability=(7, 0))
    assert Segmenter(model, backend="torch", device="cpu").warning is None
    assert Segmenter(model, backend="torch").device == "cpu"
    assert caplog.text.count("GPU is not used") == 1
    assert present()[0] == "openvino"
