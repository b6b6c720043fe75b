"""Run the real node as a child process, and talk to it from this one."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from urnet_ros.ros.transport import loopback_environment, shared_memory_environment

_SERVICE_TIMEOUT = 30  # seconds


@dataclass(frozen=True)
class Session:
    """A client in the node's namespace (`color/image`, `urnet/labels`), and the node's process."""

    client: Node
    executor: SingleThreadedExecutor
    process: subprocess.Popen | None = None

    def spin(self, seconds: float, until: Callable[[], Any] = lambda: False) -> bool:
        """Run the client's callbacks for a time, or until a condition holds; say if it does."""
        deadline = time.monotonic() + seconds
        while not until():
            if self.process and self.process.poll() is not None:
                raise OSError("the node has stopped; its own message above says why")
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self.executor.spin_once(min(left, 0.1))
        return True

    def set_parameters(self, values: Mapping[str, Any]) -> None:
        """Change parameters of the running node."""
        service = self.client.create_client(
            SetParametersAtomically, "urnet/set_parameters_atomically"
        )
        parameters = [Parameter(name, value=x).to_parameter_msg() for name, x in values.items()]
        self.spin(_SERVICE_TIMEOUT, service.service_is_ready)
        answer = service.call_async(SetParametersAtomically.Request(parameters=parameters))
        if not self.spin(_SERVICE_TIMEOUT, answer.done):
            raise OSError("the node does not answer a request to set its parameters")
        if not (result := answer.result().result).successful:
            raise ValueError(f"the node refuses a parameter: {result.reason}")


@contextmanager
def client_session(namespace: str) -> Iterator[Session]:
    """Join the namespace of a node that something else runs."""
    os.environ.update(shared_memory_environment())
    with ExitStack() as stack:
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(context.shutdown)
        client = rclpy.create_node("client", namespace=namespace, context=context)
        stack.callback(client.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        stack.callback(executor.shutdown)
        executor.add_node(client)
        yield Session(client, executor)


@contextmanager
def node_session(parameters: Mapping[str, Any], log_level: str = "info") -> Iterator[Session]:
    """Start a node that no other computer sees, in a namespace of its own; stop it afterwards."""
    namespace = f"/urnet_{os.getpid()}"
    os.environ.update(loopback_environment())
    command = [sys.executable, "-m", "urnet_ros.ros.node", "--ros-args", "-r", f"__ns:={namespace}"]
    command += ["--log-level", log_level]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    with client_session(namespace) as session:
        process = subprocess.Popen(command)
        try:
            yield replace(session, process=process)
        finally:
            _stop(process)


def _stop(process: subprocess.Popen) -> None:
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:  # it is still compiling the model
        process.kill()
        process.wait()
