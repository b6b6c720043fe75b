"""NYUv2 and SUN RGB-D as DFormer's authors prepared them. Their depth has lost its unit."""

from pathlib import Path

from urnet_ros.data.dataset import Dataset
from urnet_ros.data.folders import find
from urnet_ros.data.layouts import folder
from urnet_ros.data.layouts.common import FrameFiles, LabelIds, read_relative_depth
from urnet_ros.data.layouts.sunrgbd import sun37
from urnet_ros.frames.labels import nyu40


def splits(root: Path) -> list[str]:
    """Names must match to the letter: with no class list, nothing else tells what the ids mean."""
    names = {path.name for path in root.glob("*")}
    fits = {"RGB", "Depth", "train.txt", "test.txt"} <= names and names & {"Label", "labels"}
    return ["train", "test"] if fits and not find(root, *folder.CLASS_LISTS) else []


def load(root: Path, split: str) -> Dataset:
    label_set = nyu40() if (root / "Label").is_dir() else sun37()
    files = folder.frames(root, split)
    read = FrameFiles(files, read_relative_depth, LabelIds.from_one(len(label_set.names)).read)
    return Dataset(label_set, list(files), read, metric=False)
