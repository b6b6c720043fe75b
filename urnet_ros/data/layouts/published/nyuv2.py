"""NYU Depth v2 as published: one HDF5 file, with the split and the 40 classes in two more."""

from functools import partial
from pathlib import Path

import numpy as np

from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.data.file_matching import find, require
from urnet_ros.data.layouts.common import LabelIds
from urnet_ros.data.layouts.published.matlab import open_hdf5, read_variable
from urnet_ros.labels.label_set import nyu40

FRAMES = "nyu_depth_v2_labeled.mat"


def splits(root: Path) -> list[str]:
    return ["train", "test"] if root.name.lower() == FRAMES or find(root, FRAMES) else []


def load(root: Path, split: str) -> Dataset:
    folder = root if root.is_dir() else root.parent
    numbers = np.atleast_1d(read_variable(require(folder, "splits.mat"), f"{split}Ndxs"))
    classes = read_variable(require(folder, "classMapping40.mat"), "mapClass")
    ids = LabelIds({raw: int(target) - 1 for raw, target in enumerate(classes, 1)}, [0])
    names = [f"{number - 1:04d}" for number in numbers]
    return Dataset(nyu40(), names, partial(_read, require(folder, FRAMES), ids))


def _read(path: Path, ids: LabelIds, name: str) -> Sample:
    with open_hdf5(path) as file:  # MATLAB stores the axes in reverse.
        rgb, depth, labels = (
            np.ascontiguousarray(file[key][int(name)].T) for key in ("images", "depths", "labels")
        )
        return Sample(name, rgb, depth.astype(np.float32, copy=False), ids(labels))
