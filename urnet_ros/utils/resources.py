"""Find the folders that ship with the code."""

from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).resolve().parents[1]


def resource(name: Literal["config", "models", "msg", "recipes"]) -> Path:
    """Return a shipped folder: inside the package once installed, beside it in a checkout."""
    installed = PACKAGE / "share" / name
    return installed if installed.is_dir() else PACKAGE.parent / name
