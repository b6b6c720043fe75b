"""Plain fields, as the table of outputs gives them, to rclpy messages."""

import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np


@cache
def message_class(type_name: str) -> Any:
    """Import a class named like 'sensor_msgs/msg/Image' or 'sensor_msgs/Image'."""
    package, *_, name = type_name.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def is_installed(type_name: str) -> bool:
    """Whether a message's package is there: the ROS 2 wheels lack vision_msgs and tf2_msgs."""
    return find_spec(type_name.partition("/")[0]) is not None


def has_header(cls: Any) -> bool:
    """Whether a message class has a header: a MarkerArray leaves that to its markers."""
    return hasattr(cls, "header")


def to_message(cls: Any, fields: dict[str, Any]) -> Any:
    """Fill a new message from nested dicts, lists and NumPy arrays."""
    message = cls()
    for name, value in fields.items():
        if isinstance(value, np.ndarray) and value.dtype == np.uint8:
            # One copy. Assigning costs two on Jazzy, or a Python step for each byte.
            getattr(message, name).frombytes(value.data)
        else:
            setattr(message, name, _converted(cls, name, value))
    return message


def _converted(cls: Any, name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return to_message(_field_class(cls, name), value)
    if isinstance(value, list):
        return [_converted(cls, name, item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


@cache
def _field_class(cls: Any, name: str) -> Any:
    """Give the class of a nested field, or of its items if it is a sequence."""
    return message_class(re.findall(r"\w+/\w+", cls.get_fields_and_field_types()[name])[0])
