"""The files that a command's options name as its inputs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

_FILE_OPTIONS = ("model", "guide", "label_set", "truth_classes")  # or the name of a shipped one


def input_files(given: Mapping[str, Any], *others: Path | str | None) -> list[Path]:
    """List the files among the options, and those of `others` that exist."""
    named = (Path(given[key]).expanduser() for key in _FILE_OPTIONS if given.get(key))
    paths = (Path(other).expanduser() for other in others if other)
    return [*filter(Path.is_file, named), *filter(Path.exists, paths)]
