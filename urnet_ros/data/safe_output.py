"""Keep a command's outputs from replacing what the user wants to keep."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from urnet_ros.utils.atomic import atomic_write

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
def safe_output(
    targets: Sequence[Path], overwrite: bool, inputs: Sequence[Path] = ()
) -> Iterator[list[Path]]:
    """`atomic_write`, for targets that must be free before and after the work."""
    for target in targets:
        check_free(target, overwrite, inputs)
    with atomic_write(targets) as temporaries:
        yield temporaries
        for target in targets:
            check_free(target, overwrite, inputs)
