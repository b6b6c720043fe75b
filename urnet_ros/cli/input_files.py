"""The files that a command's options name as its inputs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

_OPTIONS = ("model", "guide", "label_set", "truth_classes", "holes", "data")


def input_files(given: Mapping[str, Any], *others: Path | str | None) -> list[Path]:
    """List the paths among the options and `others`. A shipped model's name is no path."""
    values = [*others]
    for value in map(given.get, _OPTIONS):
        values += value if isinstance(value, tuple) else [value]
    paths = (Path(value).expanduser() for value in values if value)
    return [path for path in paths if path.exists()]
