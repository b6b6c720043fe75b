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
    """Give a temporary path for each of one folder's entries, and move them in on success.

    An entry whose temporary path was left unwritten is removed.
    """
    real = [target.resolve() for target in targets]
    folder = real[0].parent
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with scratch_folder(folder) as scratch:
            temporaries = [scratch / target.name for target in targets]
            yield temporaries
            for temporary, target in zip(temporaries, real, strict=True):
                _move(temporary, target)
    finally:
        for path in created:
            with suppress(OSError):  # it is not empty
                path.rmdir()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Give a hidden folder. If this process is killed, the next one made there removes it."""
    _remove_abandoned(parent)
    scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent))
    try:
        with FileLock(scratch / _LOCK):
            yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    if source.is_file():
        with source.open("rb+") as file:  # or a power cut could leave an empty file in its place
            os.fsync(file.fileno())
    if target.exists() and not source.is_file():
        target.rename(Path(tempfile.mkdtemp(dir=source.parent)) / target.name)
    if source.exists():
        source.replace(target)


def _remove_abandoned(folder: Path) -> None:
    """Remove what a killed process left: the system has released its lock."""
    for lock in folder.glob(f"{SCRATCH_PREFIX}*/{_LOCK}"):
        with suppress(OSError):  # filelock's Timeout is one
            if time.time() - lock.stat().st_mtime > 1:  # a new one is about to be locked
                with FileLock(lock, timeout=0):
                    shutil.rmtree(lock.parent)
