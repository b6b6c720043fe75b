"""SUN RGB-D as published: a folder for each scene, with labels and splits in its toolbox."""

from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.data.file_matching import find, require
from urnet_ros.data.images import read_color, read_depth
from urnet_ros.data.layouts.common import LabelIds, checked_labels
from urnet_ros.data.layouts.published.matlab import open_hdf5, read_variable
from urnet_ros.labels.label_set import LabelSet, nyu40

TOOLBOX = "SUNRGBDtoolbox"
SENSORS = ("kv1", "kv2", "realsense", "xtion")
FARTHEST_MM = 8000  # where the toolbox clips


def sun37() -> LabelSet:
    """NYUv2's classes without the three for other things."""
    nyu = nyu40()
    return LabelSet(nyu.names[:37], nyu.colors[:37])


def splits(root: Path) -> list[str]:
    return ["train", "test"] if find(root, TOOLBOX) or _has_scenes(root) else []


def load(root: Path, split: str) -> Dataset:
    toolbox = find(root, TOOLBOX) or require(root.parent, TOOLBOX)
    scenes = root if _has_scenes(root) else require(root, "SUNRGBD")
    listed = read_variable(toolbox / "traintestSUNRGBD/allsplit.mat", f"all{split}")
    wanted = set(map(_below_root, np.atleast_1d(listed)))
    frames = {}
    for row, meta in enumerate(read_variable(toolbox / "Metadata/SUNRGBDMeta.mat", "SUNRGBDMeta")):
        if (scene := _below_root(meta.rgbpath).parent.parent) in wanted:
            color, depth = f"image/{meta.rgbname}", f"depth_bfx/{meta.depthname}"
            frames[str(scene)] = (scenes / scene / color, scenes / scene / depth, row)
    labels = toolbox / "Metadata/SUNRGBD2Dseg.mat"
    return Dataset(sun37(), list(frames), partial(_read, frames, labels, LabelIds.from_one(37)))


def read_sun_depth(path: Path) -> np.ndarray:
    """Millimetres, from a file that stores them rotated by three bits."""
    stored = read_depth(path)
    return np.minimum(stored >> 3 | stored << 13, FARTHEST_MM)


def _has_scenes(root: Path) -> bool:
    """Two sensors' folders, as users have cameras of these names too."""
    return sum((root / sensor).is_dir() for sensor in SENSORS) > 1


def _below_root(path: str) -> PurePosixPath:
    """The toolbox holds paths on its authors' machine."""
    return PurePosixPath(path.partition("/SUNRGBD/")[2].lstrip("/"))


def _read(
    frames: dict[str, tuple[Path, Path, int]], path: Path, ids: LabelIds, name: str
) -> Sample:
    color, depth, row = frames[name]
    rgb = read_color(color)
    with open_hdf5(path) as file:
        labels = ids(np.ascontiguousarray(file[file["SUNRGBD2Dseg/seglabel"][row, 0]][()].T))
    truth = checked_labels(rgb, labels, f"{name} in {path}")
    return Sample(name, rgb, read_sun_depth(depth), truth, depth)
