"""How `urnet` recognises its own outputs.

A bag and a calibration say so themselves. Any other output has a mark beside it, `.urnet/NAME`,
with its kind and the checksum of each file, so a file that was edited since is no longer ours.
"""

import hashlib
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml

from urnet_ros.utils.atomic import SCRATCH_PREFIX, atomic_write

BAG, CALIBRATION = "bag", "calibration"
BAG_WRITER = {"writer": "urnet_ros"}  # a bag's custom data

_MARKS = ".urnet"
# What file managers, SQLite and a killed run leave behind.
_CLUTTER = (".DS_Store", "._*", "Thumbs.db", "desktop.ini", ".directory", "*.db3-shm", "*.db3-wal")
_CHUNK = 1 << 20
_MAX_CALIBRATION_BYTES = 1 << 24


def contents(path: Path) -> Iterator[Path]:
    """A file itself, or the files and links below a folder."""
    if path.is_symlink() or not path.is_dir():
        yield path
        return
    for entry in sorted(path.iterdir()):
        if not (any(map(entry.match, _CLUTTER)) or entry.name.startswith(SCRATCH_PREFIX)):
            yield from contents(entry)


def has_mark(path: Path) -> bool:
    """Whether an output was written under this name, whatever has become of it."""
    return _mark_of(path).is_file()


def marked_names(folder: Path) -> set[str]:
    """The names under which outputs were written in a folder."""
    return {mark.name for mark in folder.glob(f"{_MARKS}/*")}


def write_mark(path: Path, kind: str) -> None:
    """Mark an output that has just been written."""
    if kind in (BAG, CALIBRATION):
        return
    files = {file.relative_to(path).as_posix(): _checksum(file) for file in contents(path)}
    with atomic_write([_mark_of(path)]) as (temporary,):
        temporary.write_text(json.dumps({"kind": kind, "sha256": files}, indent=1) + "\n")


def remove_mark(path: Path) -> None:
    """Forget an output that is gone."""
    _mark_of(path).unlink(missing_ok=True)


def why_not_ours(path: Path, kind: str) -> str | None:
    """Say why `path` is not an unchanged output of this kind, or give None if it is one."""
    try:
        if kind == BAG:
            return _why_not_our_bag(path)
        if kind == CALIBRATION:
            return None if _is_calibration(path) else "it is not a calibration"
        return _why_not_as_marked(path, kind)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError):
        return "nothing marks it as written by urnet (earlier versions marked only bags)"


def _why_not_as_marked(path: Path, kind: str) -> str | None:
    mark = json.loads(_mark_of(path).read_bytes())
    if mark["kind"] != kind:
        return f"urnet wrote it as {mark['kind']}, not as {kind}"
    for file in contents(path):
        name = file.relative_to(path).as_posix()
        if name not in mark["sha256"] or not file.is_file():
            return f"it holds {name}, which urnet did not write"
        if _checksum(file) != mark["sha256"][name]:
            return f"{'it' if file == path else name} has changed since urnet wrote it"
    return None


def _why_not_our_bag(path: Path) -> str | None:
    metadata, written = path / "metadata.yaml", set()
    if not path.is_dir():
        return "it is a file, and a bag is a folder"
    if metadata.is_file():
        stated = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]
        if stated.get("custom_data") != BAG_WRITER:
            return "it is a bag that urnet did not write"
        written = {metadata, *(path / name for name in stated["relative_file_paths"])}
    for file in contents(path):
        if file not in written:
            return f"it holds {file.relative_to(path)}, which is no part of a bag by urnet"
    return None


def _is_calibration(path: Path) -> bool:
    is_small = path.stat().st_size <= _MAX_CALIBRATION_BYTES
    return is_small and json.loads(path.read_bytes()).keys() == {"weights_sha256", "ranges"}


def _mark_of(path: Path) -> Path:
    path = path.resolve()
    return path.parent / _MARKS / path.name


def _checksum(file: Path) -> str:
    checksum = hashlib.sha256()
    with file.open("rb") as stream:
        for chunk in iter(partial(stream.read, _CHUNK), b""):
            checksum.update(chunk)
    return checksum.hexdigest()
