import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))  # for rig and scenarios
collect_ignore_glob = [] if find_spec("rclpy") and find_spec("urnet_ros.msg") else ["test_*"]


@pytest.fixture
def start():
    """Start nodes, which are stopped after the test."""
    from rig import Rig

    with ExitStack() as stack:
        yield lambda *program, **parameters: stack.enter_context(Rig(*program, **parameters))
