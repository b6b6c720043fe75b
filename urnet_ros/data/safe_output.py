"""Outputs that appear whole or not at all, and never over something that was not offered."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_OWN_SUFFIXES = {".png", ".mcap", ".db3", ".zstd"}


def check_free(target: Path, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse a target that exists, unless asked; and even then an input or a foreign folder."""
    if not target.exists():
        return
    if not (target.is_dir() or target.is_file()):
        raise FileExistsError(f"{target} is a device or a pipe; expected a file or a folder")
    if not (any(target.iterdir()) if target.is_dir() else target.stat().st_size):
        return
    if any(path.resolve().is_relative_to(target.resolve()) for path in inputs):
        raise FileExistsError(f"{target} is, or holds, the input; choose another output")
    if not overwrite:
        raise FileExistsError(f"{target} exists; pass --overwrite to replace it")
    for path in target.iterdir() if target.is_dir() else ():
        if path.is_dir() or not (path.suffix in _OWN_SUFFIXES or path.name == "metadata.yaml"):
            raise FileExistsError(f"{target} is not replaced: it holds {path.name}")


@contextmanager
def staged(
    targets: Sequence[Path], overwrite: bool, inputs: Sequence[Path] = ()
) -> Iterator[list[Path]]:
    """Give a draft path for each of a folder's new entries, and move them in on success."""
    for target in targets:
        check_free(target, overwrite, inputs)
    targets = [target.resolve() for target in targets]
    folder = targets[0].parent
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
    try:
        yield [scratch / target.name for target in targets]
        for target in targets:
            check_free(target, overwrite, inputs)
        for target in targets:
            if target.exists():
                target.rename(Path(tempfile.mkdtemp(dir=scratch)) / target.name)
            (scratch / target.name).rename(target)
    finally:
        shutil.rmtree(scratch)
        for path in created:
            if not any(path.iterdir()):
                path.rmdir()
