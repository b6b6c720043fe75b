import re
import sys
from importlib.metadata import requires, version

import pytest

from urnet_ros.cli import main as cli


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["urnet", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    return stop.value.code


def test_the_version_is_printed(monkeypatch, capsys):
    assert run(monkeypatch, "--version") == 0
    assert capsys.readouterr().out == f"urnet, version {version('urnet_ros')}\n"


def test_a_missing_module_is_named_with_its_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "accelerate", None)
    monkeypatch.delitem(sys.modules, "urnet_ros.training.acceleration", raising=False)
    message = run(monkeypatch, "train", "finetune", "--data", tmp_path, "-o", tmp_path / "run")
    assert 'pip install "urnet_ros[train]"' in message


def test_the_extras_that_are_advised_exist():
    assert set(cli._EXTRAS) <= set(re.findall(r'extra == "(\w+)"', " ".join(requires("urnet_ros"))))
