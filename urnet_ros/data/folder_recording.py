"""Colour and depth image files as a recording."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.pairing import SECOND
from urnet_ros.data.alignment import Aligner
from urnet_ros.data.file_matching import ImageIndex, find, find_folder, frame_key
from urnet_ros.data.images import error_prefix, list_images, read_color, read_depth
from urnet_ros.data.layouts.custom import CLASS_LISTS, Settings
from urnet_ros.data.recording import Frame, ReadOptions, Recording

logger = logging.getLogger(__name__)

_TIMESTAMP = re.compile(r"\d{9,}\.\d+")
_INTRINSICS = "intrinsics.json"
_ADVICE = f"Register it first, or give both cameras and 'depth_to_color' in {_INTRINSICS}"


class FilePair(NamedTuple):
    """The two files of one frame."""

    name: str
    color: Path
    depth: Path


class Folder(Recording):
    """Pairs of image files. `unpaired` are the files that were left over."""

    def __init__(
        self, path: Path, reading: ReadOptions, pairs: list[FilePair], unpaired: list[Path]
    ) -> None:
        super().__init__(path, _with_stated_scale(path, reading))
        self.pairs, self.unpaired, self.expected = pairs, unpaired, len(pairs)
        self.inputs = [*pairs[0][1:], *pairs[-1][1:]]
        if find(path, *CLASS_LISTS) and (truth := find_folder(path, "labels")):
            self.inputs.append(truth)  # A data set's own labels are no earlier output.
        with error_prefix(path / _INTRINSICS):
            self.calibration, depth, pose = _read_intrinsics(path / _INTRINSICS)
            self._align = Aligner(self.calibration, depth, pose, _ADVICE)

    def loaders(self) -> Iterator[Callable[[], Frame]]:
        return (partial(self._load, *numbered) for numbered in enumerate(self.pairs))

    def summary(self) -> dict[str, Any]:
        return {
            "pairs": len(self.pairs),
            "unpaired_files": [os.path.relpath(path, self.path) for path in self.unpaired],
            "skipped": self.skipped,
            "depth_registered": self._align.registers,
        }

    def _load(self, index: int, pair: FilePair) -> Frame:
        rgb, depth = read_color(pair.color), read_depth(pair.depth, self.reading.depth_scale)
        with error_prefix(f"{pair.color} and {pair.depth}"):
            depth = self._align(depth, rgb.shape[:2])
        stamp = _stamp(pair.color) or self.made_up_stamp(index)
        return Frame(pair.name, rgb, depth, stamp, stamp)


def open_pair(color: Path, depth: Path, reading: ReadOptions) -> Recording:
    """Open two files. If they lie in one recording's folder, its calibration holds for them."""
    color_root, depth_root = color.absolute().parent, depth.absolute().parent
    in_siblings = color_root != depth_root and color_root.parent == depth_root.parent
    root = color_root.parent if in_siblings else color_root
    return Folder(root, reading, [FilePair(color.stem, color, depth)], [])


def open_folder(path: Path, reading: ReadOptions) -> Recording:
    """Pair a folder's images by name or, where the names are times, by time."""
    color_root, colors = _images(path, "color", reading.color)
    _, depths = _images(path, "depth", reading.depth)
    if all(map(_stamp, [*colors.values(), *depths.values()])):
        matches = _pair_by_time(list(colors.values()), list(depths.values()), reading)
    else:
        matches = [(color, depths[key]) for key, color in colors.items() if key in depths]
    if not matches:
        names = (next(iter(files.values())).name for files in (colors, depths))
        raise ValueError(
            f"{path}: no colour image has a depth image of the same name or time; "
            f"the first are {' and '.join(names)}"
        )
    used = {file for match in matches for file in match}
    left = [file for file in [*colors.values(), *depths.values()] if file not in used]
    pairs = [
        FilePair(c.relative_to(color_root).with_suffix("").as_posix(), c, d) for c, d in matches
    ]
    return Folder(path, reading, pairs, left)


def _with_stated_scale(path: Path, reading: ReadOptions) -> ReadOptions:
    """A data set's depth has the unit that its dataset.yaml states, whichever command reads it."""
    if reading.depth_scale is not None:
        return reading
    settings = Settings.of(path)
    if settings.depth == "relative":
        raise ValueError(
            f"the dataset.yaml of {path} says that its depth has no unit. For a model that"
            " stretches depth, pass --depth-scale 0.001"
        )
    return replace(reading, depth_scale=settings.depth_scale)


def _images(path: Path, kind: str, subfolder: str | None) -> tuple[Path, dict[str, Path]]:
    """Find the 'color' or 'depth' images by frame: in their subfolder, or mixed in `path`."""
    folder = path / subfolder if subfolder else find_folder(path, kind)
    if folder:
        files = ImageIndex(folder).files
    else:
        mixed = [x for x in list_images(path) if ("depth" in x.name.lower()) == (kind == "depth")]
        files = {frame_key(file.name): file for file in mixed}
        if len(files) < len(mixed):
            raise ValueError(f"{path} has several {kind} images of one frame; use subfolders")
    if not files:
        raise ValueError(
            f"{folder or path} has no {kind} images; expected a bag, or the subfolders color/ and "
            "depth/ (or those given with --color and --depth) with images of the same names"
        )
    return folder or path, files


def _stamp(file: Path) -> int:
    """Read a name such as TUM's 1305031102.175304 as nanoseconds; any other gives 0."""
    if not _TIMESTAMP.fullmatch(file.stem):
        return 0
    seconds, fraction = file.stem.split(".")
    return int(seconds) * SECOND + int(fraction.ljust(9, "0")[:9])


def _pair_by_time(
    colors: list[Path], depths: list[Path], reading: ReadOptions
) -> list[tuple[Any, Any]]:
    pairer = reading.pairer()
    adds = [(file, pairer.add_color) for file in colors] + [(f, pairer.add_depth) for f in depths]
    adds.sort(key=lambda add: _stamp(add[0]))
    pairs = [pair for file, add in adds for pair in add(_stamp(file), file, _stamp(file))]
    return [*pairs, *pairer.flush()]


def _read_intrinsics(
    path: Path,
) -> tuple[Calibration | None, Calibration | None, np.ndarray | None]:
    """Give the colour camera, the depth camera and the pose between them, as far as stated."""
    found = json.loads(path.read_bytes()) if path.is_file() else {}
    try:
        color, depth = _camera(found.get("color", found)), _camera(found.get("depth", {}))
        pose = found.get("depth_to_color")
        return color, depth, None if pose is None else np.array(pose, float).reshape(4, 4)
    except (AttributeError, KeyError, TypeError) as error:
        problem = f"expected width, height, fx, fy, cx and cy ({error!r})"
        if isinstance(found, dict) and "depth" in found:  # it may show that depth is unaligned
            raise ValueError(problem) from None
        logger.warning("warning: %s is ignored: %s", path, problem)
        return None, None, None


def _camera(found: dict[str, Any]) -> Calibration | None:
    if not found:
        return None
    if "intrinsic_matrix" in found:  # Open3D's form, column by column
        fx, _, _, _, fy, _, cx, cy, _ = found["intrinsic_matrix"]
    else:
        centre = ("ppx", "ppy") if "ppx" in found else ("cx", "cy")  # librealsense's names
        fx, fy, cx, cy = (found[key] for key in ("fx", "fy", *centre))
    size = int(found["width"]), int(found["height"])
    return Calibration(*size, float(fx), float(fy), float(cx), float(cy))
