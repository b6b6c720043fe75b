"""Write a command's outputs without harm to its inputs, or to anything that is not ours."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from urnet_ros.data.file_names import READ_NAMES
from urnet_ros.data.output_marks import contents, remove_mark, why_not_ours, write_mark
from urnet_ros.utils.atomic import atomic_write


@contextmanager
def safe_output(
    targets: Sequence[Path], kind: str, overwrite: bool, inputs: Sequence[Path] = ()
) -> Iterator[list[Path]]:
    """`atomic_write`, for targets that must be free before and after the work.

    `kind` names what is written, such as "scores": only an output of that kind is replaced.
    """
    for target in targets:
        check_free(target, kind, overwrite, inputs)
    with atomic_write(targets) as temporaries:
        yield temporaries
        for target in targets:
            check_free(target, kind, overwrite)
    for target in targets:
        if target.exists():
            write_mark(target.resolve(), kind)
        else:
            remove_mark(target)


def check_free(target: Path, kind: str, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse a target that exists, unless it is an earlier output and may be replaced."""
    check_apart(target, inputs)
    if not target.exists():
        return
    if not (target.is_dir() or target.is_file()):
        raise FileExistsError(f"{target} is a device or a pipe; expected a file or a folder")
    if not (any(contents(target.resolve())) if target.is_dir() else target.stat().st_size):
        return
    if reason := why_not_ours(target.resolve(), kind):
        raise FileExistsError(
            f"{target} is not replaced: {reason}. Choose another output, or delete it yourself"
        )
    if not overwrite:
        raise FileExistsError(f"{target} exists; pass --overwrite to replace it")


def check_apart(target: Path, inputs: Sequence[Path]) -> None:
    """Refuse a target that is an input, holds one, or would be read as part of one."""
    real = target.resolve()
    for path in inputs:
        if any(place.is_relative_to(real) for place in _places(path, with_links=real.exists())):
            raise FileExistsError(f"{target} is, or holds, the input {path}; choose another output")
        for folder in filter(path.resolve().__eq__, real.parents):
            if real.relative_to(folder).parts[0].casefold() in READ_NAMES:
                raise FileExistsError(
                    f"{target} would be read as part of the input {path}; choose another output"
                )


def _places(path: Path, with_links: bool) -> Iterator[Path]:
    """Where an input really is, and where the links below it lead."""
    yield path.resolve()
    seen = set()
    for parent, folders, files in os.walk(path, followlinks=True) if with_links else ():
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [name for name in folders if not name.startswith(".")]
        entries = (os.path.join(parent, name) for name in (*folders, *files))
        yield from (Path(os.path.realpath(x)) for x in entries if os.path.islink(x))
