"""Validate the content of users' YAML and JSON files with pydantic."""

import json
import reprlib
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

T = TypeVar("T", bound=BaseModel)

MAX_BYTES = 1_000_000
ONE_OR_MANY = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Schema(BaseModel):
    """Immutable, and refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def validate(schema: type[T], content: Any) -> T:
    """Give the content as `schema`, or raise a ValueError that names each bad key."""
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        errors = error.errors()[:5]
        problems = [_describe(x) for x in errors]
        if any(x["type"] == "extra_forbidden" and len(x["loc"]) == 1 for x in errors):
            problems.append(f"the keys are {', '.join(schema.model_fields)}")
        raise ValueError("; ".join(problems)) from None


def read_yaml(path: Path, schema: type[T]) -> T:
    """Read a small file. Scalars stay text until validated, so a class may be called `no`."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES} bytes")
    try:
        return validate(schema, yaml.load(path.read_bytes(), yaml.BaseLoader) or {})
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML: {error}") from None


def validate_json(schema: type[T], path: Path) -> T:
    """Read a JSON file as `schema`."""
    return validate(schema, json.loads(path.read_bytes()))


def _describe(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    problem = (
        "Input should be 'key: value' pairs" if error["type"] == "model_type" else error["msg"]
    )
    found = "" if isinstance(error["input"], dict) else f" (found {reprlib.repr(error['input'])})"
    return f"{key}: {problem}{found}".removeprefix(": ")
