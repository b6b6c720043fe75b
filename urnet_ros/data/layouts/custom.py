"""A user's own data: folders of colour, depth and label images, with a class list."""

import logging
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import yaml

from urnet_ros.camera.depth import rescaled, unit_warning
from urnet_ros.data.dataset import Dataset
from urnet_ros.data.file_matching import KINDS, find, find_folder, match_files, require
from urnet_ros.data.images import error_prefix, read_depth
from urnet_ros.data.layouts.common import WHOLE, FrameFiles, read_relative_depth
from urnet_ros.data.layouts.lists import MAX_ID, read_classes, read_split

log = logging.getLogger(__name__)

CLASS_LISTS = ("classes.txt", "class_names.txt")
SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}


@dataclass(frozen=True)
class Settings:
    """What dataset.yaml can say."""

    ignore_id: list[int] | None = None
    depth_scale: float | None = None  # metres per stored unit
    depth: str = "metric"

    @classmethod
    def of(cls, root: Path) -> "Settings":
        """Read and check a folder's file, if it has one."""
        if not (path := find(root, "dataset.yaml", "dataset.yml")):
            return cls()
        with error_prefix(path):
            try:  # BaseLoader leaves scalars as text, so that 010 is ten and 1e-3 a number.
                found = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
            except yaml.YAMLError as error:
                raise ValueError(f"it is not YAML: {error}") from None
            known = [field.name for field in fields(cls)]
            if not isinstance(found, dict) or found.keys() - known:
                raise ValueError(f"it says {found!r}; expected 'key: value' lines for {known}")
            return cls(
                _ids(found["ignore_id"]) if "ignore_id" in found else None,
                _scale(found["depth_scale"]) if "depth_scale" in found else None,
                _depth_kind(found.get("depth", "metric")),
            )

    def read_depth(self, path: Path) -> np.ndarray:
        """Read a depth image, refusing one whose unit is in doubt."""
        if self.depth == "relative":
            return read_relative_depth(path)
        try:
            depth = read_depth(path, self.depth_scale)
            if doubt := unit_warning(depth) or (not self.depth_scale and _stretched(depth)):
                raise ValueError(f"{path}: {doubt}")
        except ValueError as error:
            raise ValueError(
                f"{error}. In dataset.yaml, 'depth_scale: 0.001' gives the metres per stored unit, "
                "and 'depth: relative' says that there is no unit"
            ) from None
        return depth


def _ids(value: object) -> list[int]:
    texts = [str(item) for item in (value if isinstance(value, list) else [value])]
    if not all(text.removeprefix("-").isdecimal() and abs(int(text)) <= MAX_ID for text in texts):
        raise ValueError(f"ignore_id is {value!r}; expected an id, or a list such as [0, 255]")
    return [int(text) for text in texts]


def _scale(value: object) -> float:
    try:
        return float(rescaled(np.ones(1), float(str(value)))[0])
    except ValueError:
        raise ValueError(
            f"depth_scale is {value!r}; expected metres per unit, such as 0.001 for millimetres"
        ) from None


def _depth_kind(value: object) -> str:
    if (kind := str(value).lower()) not in ("metric", "relative"):
        raise ValueError(f"depth is {value!r}; expected metric or relative")
    return kind


def _stretched(depth: np.ndarray) -> str | None:
    """Say so if depth fills a picture's range exactly, which a measurement does not."""
    top = depth.max()
    is_full = top == 255 or (top == 1 and depth.dtype.kind == "f")
    if top == 65535:  # also some cameras' mark for too far, among ordinary readings
        is_full = np.median(depth[::8, ::8]) > 15000
    if is_full and depth.min() == 0:
        return f"depth goes from 0 to exactly {top:g}, as a picture of depth does"
    return None


def splits(root: Path) -> list[str]:
    found = [split for split in SPLITS if _list(root, split) or _folders(root, split)]
    return found or ([WHOLE] if find_folder(root, "color") else [])


def load(root: Path, split: str) -> Dataset:
    settings = Settings.of(root)
    files = frames(root, split)
    ignored = settings.ignore_id
    if ignored is None and find(root, "label40"):  # NYUv2's custom goes with NYUv2's name
        ignored = [0]
    label_set, ids = read_classes(require(root, *CLASS_LISTS), ignored)
    log.info("In %s, %s", root, ids.description)
    if split == "train":
        _warn_of_overlap(root, files)
    read = FrameFiles(files, settings.read_depth, ids.read)
    return Dataset(label_set, list(files), read, metric=settings.depth == "metric")


def frames(root: Path, split: str) -> dict[str, tuple[Path, ...]]:
    """The colour, depth and label file of each frame of a split."""
    if folders := _folders(root, split):
        return match_files(*folders)
    folders = _kinds(root)
    listed = _list(root, split)
    return read_split(listed, folders) if listed else match_files(*folders)


def _kinds(parent: Path) -> list[Path]:
    return [require(parent, *names) for names in KINDS.values()]


def _list(root: Path, split: str) -> Path | None:
    return find(root, *(f"{name}.txt" for name in SPLITS.get(split, ())))


def _folders(root: Path, split: str) -> list[Path]:
    """A split's own folders, as train/rgb or as rgb/train."""
    names = SPLITS.get(split, ())
    if (parent := find(root, *names)) and find_folder(parent, "color"):
        return _kinds(parent)
    if (colors := find_folder(root, "color")) and find(colors, *names):
        return [require(folder, *names) for folder in _kinds(root)]
    return []


def _warn_of_overlap(root: Path, training: dict[str, tuple[Path, ...]]) -> None:
    for listed in filter(None, (_list(root, "val"), _list(root, "test"))):
        if both := set(training.values()) & set(read_split(listed, _kinds(root)).values()):
            log.warning("%s has %d training frames: its score will be too high", listed, len(both))
