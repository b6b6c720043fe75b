"""Declare the settings as ROS parameters."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import InvalidParameterValueException
from rclpy.node import Node

from urnet_ros.ros.node.settings import PARAMETERS, NodeSettings


def declare_settings(node: Node) -> NodeSettings:
    """Declare every parameter, and give the values that the node was started with."""
    values = {}
    for name, setting in PARAMETERS.items():
        default = list(setting.default) if isinstance(setting.default, tuple) else setting.default
        try:
            parameter = node.declare_parameter(name, default, _describe(default, setting.metadata))
        except InvalidParameterValueException as error:
            raise ValueError(str(error)) from None
        values[name] = parameter.value
    _warn_of_typos(node)
    return NodeSettings(**values)


def _warn_of_typos(node: Node) -> None:
    """Name only near misses: a file's `/**` section may hold other nodes' parameters."""
    for name in node._parameter_overrides.keys() - PARAMETERS.keys():  # rclpy has no public list.
        for meant in get_close_matches(name.lower(), PARAMETERS, n=1, cutoff=0.8):
            node.get_logger().warning(f"There is no parameter {name}; did you mean {meant}?")


def _describe(default: Any, rules: Mapping[str, Any]) -> ParameterDescriptor:
    # NodeSettings checks the types, since rclpy would refuse max_rate:=10 for not being 10.0.
    descriptor = ParameterDescriptor(description=rules["description"], dynamic_typing=True)
    constraints = [f"One of {', '.join(map(str, rules['choices']))}."] if "choices" in rules else []
    if not rules.get("live"):
        constraints.append("Changes only while the node is unconfigured.")
    descriptor.additional_constraints = " ".join(constraints)
    if "limits" in rules:
        limits = dict(zip(("from_value", "to_value"), rules["limits"], strict=True))
        if isinstance(default, float):
            descriptor.floating_point_range = [FloatingPointRange(**limits)]
        else:
            descriptor.integer_range = [IntegerRange(**limits)]
    return descriptor
