"""The folder beside an output, from which a stopped `adapt` or `teach` resumes."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from urnet_ros.data.output_marks import contents
from urnet_ros.data.safe_output import check_apart
from urnet_ros.training.loop import CACHE, CHECKPOINT, LATEST, MODEL

_RUN_FILES = (CHECKPOINT, LATEST, MODEL, "events.out.tfevents.*")


def unfinished_folder(output: Path, inputs: Sequence[Path], runs: str = "") -> Path:
    """Name the folder, unless it holds something that training did not write.

    `runs` is the pattern of the runs' folders within it.
    """
    folder = output.with_name(f"{output.name}.unfinished")
    check_apart(folder, inputs)
    if other := _foreign_file(folder, runs):
        raise FileExistsError(f"{folder} is needed for the run, but holds {other}; move it away")
    return folder


def remove_unfinished(folder: Path, runs: str = "") -> None:
    if not _foreign_file(folder, runs):
        shutil.rmtree(folder)


def _foreign_file(folder: Path, runs: str) -> Path | None:
    own = {file for name in _RUN_FILES for file in folder.glob(str(Path(runs, name)))}
    files = (x for x in contents(folder) if x.exists() and CACHE not in x.relative_to(folder).parts)
    return next((x for x in files if x not in own), None)
