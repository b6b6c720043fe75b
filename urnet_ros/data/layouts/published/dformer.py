"""NYUv2 and SUN RGB-D as DFormer's authors prepared them. Their depth has no unit."""

from pathlib import Path

from urnet_ros.data.dataset import Dataset
from urnet_ros.data.file_matching import find
from urnet_ros.data.file_names import CLASS_LISTS, COLOR_LISTS
from urnet_ros.data.layouts import custom
from urnet_ros.data.layouts.common import FrameFiles, LabelIds, read_relative_depth
from urnet_ros.data.layouts.published.sunrgbd import sun37
from urnet_ros.labels.label_set import nyu40


def splits(root: Path) -> list[str]:
    """Names must match exactly: with no class list, nothing else tells what the ids mean."""
    names = {path.name for path in root.glob("*")}
    fits = {"RGB", "Depth", "train.txt", "test.txt"} <= names and names & {"Label", "labels"}
    return ["train", "test"] if fits and not find(root, *CLASS_LISTS, *COLOR_LISTS) else []


def load(root: Path, split: str) -> Dataset:
    label_set = nyu40() if (root / "Label").is_dir() else sun37()
    files = custom.frames(root, split)
    read = FrameFiles(files, read_relative_depth, LabelIds.from_one(len(label_set.names)).read)
    return Dataset(label_set, list(files), read, metric=False)
