"""The folder beside an output, from which a stopped `adapt` or `teach` resumes."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from urnet_ros.data.output_marks import contents
from urnet_ros.data.safe_output import check_apart
from urnet_ros.training.loop import CACHE, CHECKPOINT, LATEST, MODEL

_RUN_FILES = (CHECKPOINT, LATEST, MODEL, "events.out.tfevents.*")


def unfinished_folder(output: Path, inputs: Sequence[Path]) -> Path:
    """Name the folder, unless it holds something that training did not write."""
    folder = output.with_name(f"{output.name}.unfinished")
    check_apart(folder, inputs)
    if other := _foreign_file(folder):
        raise FileExistsError(f"{folder} is needed for the run, but holds {other}; move it away")
    return folder


def remove_unfinished(folder: Path) -> None:
    if not _foreign_file(folder):
        shutil.rmtree(folder)


def _foreign_file(folder: Path) -> Path | None:
    files = (x for x in contents(folder) if x.exists() and CACHE not in x.relative_to(folder).parts)
    return next((x for x in files if x == folder or not any(map(x.match, _RUN_FILES))), None)
