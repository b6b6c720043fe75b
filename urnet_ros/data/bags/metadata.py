"""Which files make up a bag, and what its metadata states."""

import re
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import yaml

from urnet_ros.data.images import natural_key

METADATA = "metadata.yaml"
PORTABLE_VERSION = 5
"""Humble's format version. Every later release plays it, so it is the default."""

_STORAGES = {".mcap": "mcap", ".db3": "sqlite3", ".bag": "ros1"}
_NUMBERED = re.compile(r"(.*?)(?:_(\d+))?")
_MAX_METADATA_BYTES = 20_000_000


class BagMetadata(NamedTuple):
    """A bag's storage files in order, with the format version and message count it states."""

    files: list[Path]
    storage: str
    version: int = PORTABLE_VERSION
    message_count: int = 0


def storage_of(file: Path) -> str | None:
    """Name the storage of a file, which may be compressed whole."""
    return _STORAGES.get(_uncompressed_name(file).suffix)


def is_bag(path: Path) -> bool:
    """Tell a bag, whole or not, from a folder of images."""
    if path.is_dir():
        return (path / METADATA).is_file() or bool(_storage_files(path))
    return path.name == METADATA or storage_of(path) is not None


def read_metadata(path: Path) -> BagMetadata:
    """Read a bag's folder, its metadata file or one storage file."""
    folder = path.parent if path.name == METADATA else path
    if (folder / METADATA).is_file():
        return _from_metadata(folder / METADATA)
    files = _storage_files(folder) if folder.is_dir() else [path]
    storage = storage_of(files[0]) if files else None
    if not storage:
        raise ValueError("not a bag; expected a bag's folder, or a .mcap, .db3 or .bag file")
    _check_complete(files)
    return BagMetadata(files, storage)


def _uncompressed_name(file: Path) -> Path:
    return Path(file.name.lower().removesuffix(".zstd"))


def _storage_files(folder: Path) -> list[Path]:
    found = (x for x in folder.iterdir() if storage_of(x) and not x.name.startswith("."))
    # Playing a bag that is compressed by file leaves the plain copy beside the compressed one.
    files = {_uncompressed_name(file): file for file in sorted(found) if file.is_file()}
    return sorted(files.values(), key=natural_key)


def _check_complete(files: list[Path]) -> None:
    parts = [_NUMBERED.fullmatch(_uncompressed_name(file).stem) for file in files]
    if len({(part[1], storage_of(f)) for part, f in zip(parts, files, strict=True) if part}) > 1:
        names = ", ".join(file.name for file in files)
        raise ValueError(f"the folder holds several bags ({names}); name one of them")
    numbers = [int(part[2]) for part in parts if part and part[2]]
    for before, after in pairwise(numbers):
        if after > before + 1:
            raise ValueError(f"the bag is incomplete: its file number {before + 1} is missing")


def _from_metadata(path: Path) -> BagMetadata:
    try:
        if path.stat().st_size > _MAX_METADATA_BYTES:
            raise ValueError(f"larger than {_MAX_METADATA_BYTES} bytes")
        found = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]
        files = [path.parent / PurePosixPath(name).name for name in found["relative_file_paths"]]
        metadata = BagMetadata(
            files, found["storage_identifier"], int(found["version"]), int(found["message_count"])
        )
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"its {METADATA} is damaged ({error}); move it away to read the storage files alone"
        ) from None
    if metadata.storage not in ("mcap", "sqlite3"):
        raise ValueError(f"its storage is '{metadata.storage}'; expected mcap or sqlite3")
    if missing := [file.name for file in files if not file.is_file()]:
        raise ValueError(f"the bag is incomplete: {', '.join(missing)} is missing")
    return metadata
