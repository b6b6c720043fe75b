"""Spin the node until a signal or a failure, and stop it in good order."""

import os
import re
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from functools import partial
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from urnet_ros.ros.node.lifecycle import SegmentNode
from urnet_ros.ros.transport import shared_memory_environment
from urnet_ros.utils.allocator import reuse_buffers
from urnet_ros.utils.parallel import run_in_background

_THREAD_TIMEOUT = 1.0  # seconds


class _StoppedWhileLoading(BaseException):
    """No Exception, so that it passes through a lifecycle transition."""


def run(make_stream: Callable[..., Any], cameras: Sequence[list[str]] = ()) -> int:
    """Run the node around the stream that `make_stream` gives; return the exit status.

    `cameras` holds the ROS arguments of each node, if there are several.
    """
    # rclpy's own handlers shut the context down from another thread, which can make a busy node
    # raise or hang. Note the signal, and leave between callbacks.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _frame: signals.append(received))
    reuse_buffers()
    os.environ.update(shared_memory_environment())
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # bad ROS arguments, or a parameter file that cannot be parsed
        hint = " A parameter file is indented with spaces, never tabs." * ("params" in str(error))
        get_logger("urnet").error(
            f"Cannot start: {re.sub(r', at .*', '', str(error), flags=re.S)}.{hint}"
        )
        return 1
    try:
        load = partial(_load, make_stream, signals)
        return _spin([SegmentNode(load, arguments) for arguments in cameras or [[]]], signals)
    except _StoppedWhileLoading:
        rclpy.shutdown()
        os._exit(0)  # an orderly exit would wait for the loading thread
    except ValueError as error:
        get_logger("urnet").error(f"Cannot start: {error}")
        return 1
    finally:
        rclpy.shutdown()
        # Python restores the default handlers as it exits, and ros2 launch signals more than once.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)


def _load(make_stream: Callable[..., Any], signals: list[int], **options: Any) -> Any:
    """Load on another thread: a first compilation can outlast ros2 launch's patience."""
    loading = run_in_background(partial(make_stream, **options))
    while not wait([loading], timeout=0.1).done:
        if signals:
            raise _StoppedWhileLoading
    return loading.result()


def _spin(nodes: list[SegmentNode], signals: list[int]) -> int:
    executor = SingleThreadedExecutor()
    try:
        for node in nodes:
            executor.add_node(node)
            if node.settings.autostart:
                node.start()
        while not (signals or any(node.failure for node in nodes)):
            executor.spin_once()
    finally:
        for node in nodes:
            node.on_shutdown()
        if any(node.worker_is_hung for node in nodes):
            os._exit(1)  # an orderly exit would wait for the back end's threads
        executor.shutdown()
        for node in nodes:
            node.destroy_node()
    status = 1 if any(node.failure for node in nodes) else 0
    for thread in threading.enumerate():
        if thread.name.startswith(("guide", "background")):
            thread.join(_THREAD_TIMEOUT)
            if thread.is_alive():  # An orderly exit would wait for a download or a compilation.
                rclpy.shutdown()
                os._exit(status)
    return status
