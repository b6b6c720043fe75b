"""These tests need rclpy and the built messages. Without them they fail, and never just vanish."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))  # for rig and scenarios


@pytest.fixture
def start():
    """Start nodes, which are stopped after the test."""
    from rig import Rig

    with ExitStack() as stack:
        yield lambda *program, **parameters: stack.enter_context(Rig(*program, **parameters))
