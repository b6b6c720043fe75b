"""Options that are declared once, and serve Python, the command line and ROS parameters.

The launch file reads them on the system's Python, so this cannot use pydantic.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T", bound="Options")

_KINDS: dict[type, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: ((str, os.PathLike), "text"),
}


def option(default: Any, description: str, **rules: Any) -> Any:
    """Declare a field of an `Options` class.

    The rules are `limits` (lowest, highest), `choices`, `items` (the names of a fixed-length
    tuple's items), `kind` (the type, where the default is None), and `live` (the node accepts a
    change while it runs).
    """
    kind = type(default[0] if isinstance(default, tuple) else default)
    return field(default=default, metadata={"description": description, "kind": kind, **rules})


@dataclass(frozen=True)
class Options:
    """Validates its fields, and accepts values as users type them."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = _validated(declared, getattr(self, declared.name))
            object.__setattr__(self, declared.name, value)

    @classmethod
    def pick(cls: type[T], values: Mapping[str, Any]) -> T:
        """Build from those of `values` that are fields of this class."""
        return cls(**{x.name: values[x.name] for x in fields(cls) if x.name in values})


def _validated(declared: Field, value: Any) -> Any:
    name, rules = declared.name, declared.metadata
    if not isinstance(declared.default, tuple):
        if value is None is declared.default:
            return None
        is_empty = isinstance(value, str) and not value.strip() and rules["kind"] is str
        return declared.default if is_empty else _scalar(declared, value)
    if isinstance(value, str):
        is_number = rules["kind"] is int
        value = [int(x) if is_number and x.strip().isdecimal() else x for x in value.split(",")]
    expected = f"[{', '.join(rules['items'])}]" if "items" in rules else "a list"
    if not isinstance(value, Iterable):
        raise ValueError(f"{name} is {value!r}; expected {expected}")
    items = [_scalar(declared, item) for item in value]
    if len(items) != len(rules.get("items", items)):
        raise ValueError(f"{name} is {items}; expected {expected}")
    return tuple(item for item in items if item != "")


def _scalar(declared: Field, value: Any) -> Any:
    name, rules = declared.name, declared.metadata
    kind = rules["kind"]
    accepted, expected = _KINDS[kind]
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise ValueError(f"{name} is {value!r}; expected {expected}")
    value = kind(value)
    if kind is str:
        value = value.strip()
    if "choices" in rules:
        choices = {str(choice).lower(): choice for choice in rules["choices"]}
        if (key := str(value).lower()) not in choices:
            listed = ", ".join(map(str, rules["choices"]))
            raise ValueError(f"{name} is {value!r}; expected one of {listed}")
        return choices[key]
    if "limits" in rules and not rules["limits"][0] <= value <= rules["limits"][1]:
        lowest, highest = rules["limits"]
        raise ValueError(
            f"{name} is {value}; expected {lowest:g} to {highest:g}. {rules['description']}"
        )
    return value
