"""Write files and folders so that they appear whole or not at all."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

SCRATCH_PREFIX = ".unfinished-"
_LOCK = ".urnet-lock"


@contextmanager
def atomic_write(targets: Sequence[Path]) -> Iterator[list[Path]]:
    """Give a temporary path for each of one folder's new entries, and move them in on success."""
    targets = [target.resolve() for target in targets]
    folder = targets[0].parent
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(folder)
    scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=folder))
    try:
        with FileLock(scratch / _LOCK):
            yield [scratch / target.name for target in targets]
            for target in targets:
                _move(scratch / target.name, target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        for path in created:
            with suppress(OSError):  # it is not empty
                path.rmdir()


def _move(source: Path, target: Path) -> None:
    if source.is_file():
        with source.open("rb+") as file:  # or a power cut could leave an empty file in its place
            os.fsync(file.fileno())
    if target.exists() and source.is_dir():
        target.rename(Path(tempfile.mkdtemp(dir=source.parent)) / target.name)
    source.replace(target)


def _remove_abandoned(folder: Path) -> None:
    """Remove what a killed process left: the system has released its lock."""
    for lock in folder.glob(f"{SCRATCH_PREFIX}*/{_LOCK}"):
        with suppress(OSError):  # filelock's Timeout is one
            if time.time() - lock.parent.stat().st_mtime > 1:  # a new one is about to be locked
                with FileLock(lock, timeout=0):
                    shutil.rmtree(lock.parent)
