"""Colour and depth image files as a recording."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from urnet_ros.camera.check import check
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND
from urnet_ros.data.file_matching import ImageIndex, find_folder, frame_key, input_images
from urnet_ros.data.folder_setup import read_setup
from urnet_ros.data.images import check_turned_alike, read_color, read_depth, refuse_unread_format
from urnet_ros.data.recording import Loader, ReadOptions, Recording
from urnet_ros.utils.errors import error_prefix

# Seconds with a fraction; or milli-, micro- or nanoseconds since 1970: 13, 16 or 19 digits.
_TIMESTAMP = re.compile(r"(?<!\d)(1\d{12}(?:\d{3}){0,2}(?!\d)|\d{9,12}(?=\.\d))(?:\.(\d+))?")
_SECOND_DIGITS, _MILLISECOND_DIGITS = 10, 13


class FilePair(NamedTuple):
    """The two files of one frame."""

    name: str
    color: Path
    depth: Path


class FolderRecording(Recording):
    """Pairs of image files. `unpaired` are the files that were left over."""

    def __init__(
        self, path: Path, options: ReadOptions, pairs: list[FilePair], unpaired: list[Path]
    ) -> None:
        super().__init__(path, options)
        self.pairs, self.unpaired, self.expected = pairs, unpaired, len(pairs)
        self.inputs += [*pairs[0][1:], *pairs[-1][1:]]
        self._setup = read_setup(path, options.depth_scale)
        if not self._setup.metric:
            raise ValueError(
                f"the dataset.yaml of {path} says that its depth has no unit. For a model that"
                " stretches depth, pass --depth-scale 0.001"
            )
        self.check_first_frame(self.loaders())

    def loaders(self) -> Iterator[Loader]:
        return (partial(self._load, *numbered) for numbered in enumerate(self.pairs))

    def summary(self) -> dict[str, Any]:
        unpaired = [os.path.relpath(path, self.path) for path in self.unpaired]
        return {"pairs": len(self.pairs), "unpaired_files": unpaired, **super().summary()}

    def _load(self, index: int, pair: FilePair) -> Frame:
        rgb, depth = read_color(pair.color), read_depth(pair.depth)
        check_turned_alike(pair.color, rgb, depth)
        with error_prefix(f"{pair.color} and {pair.depth}"):
            frame = check(rgb, depth, self._setup)
        stamp = _stamp(pair.color) or self.synthetic_stamp(index)
        return replace(frame, name=pair.name, stamp=stamp, recorded=stamp)


def open_pair(color: Path, depth: Path, options: ReadOptions) -> Recording:
    """Open two files. If they lie in one recording's folder, its calibration holds for them."""
    color_root, depth_root = color.absolute().parent, depth.absolute().parent
    in_siblings = color_root != depth_root and color_root.parent == depth_root.parent
    root = color_root.parent if in_siblings else color_root
    if color.exists() and depth.exists() and color.samefile(depth):
        raise ValueError(f"{color} is given as both the colour and the depth image")
    recording = FolderRecording(root, options, [FilePair(color.stem, color, depth)], [])
    recording.inputs = [color, depth]  # and not the folder around them
    return recording


def open_folder(path: Path, options: ReadOptions) -> FolderRecording:
    """Pair a folder's images by name or, where the names are times, by time."""
    color_root, colors = _images(path, "color", options.color)
    _, depths = _images(path, "depth", options.depth)
    matches = [(color, depths[key]) for key, color in colors.items() if key in depths]
    timed = [[file for file in files.values() if _stamp(file)] for files in (colors, depths)]
    by_time = _pair_by_time(timed[0], timed[1], options)
    if len(by_time) > len(matches) or (options.depth_stamp_offset and all(timed)):
        matches = by_time
    elif all(_stamp(color) for color, _ in matches):
        matches.sort(key=lambda match: (match[0].parent, _stamp(match[0])))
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
    return FolderRecording(path, options, pairs, left)


def _images(path: Path, kind: str, subfolder: str) -> tuple[Path, dict[str, Path]]:
    """Find the 'color' or 'depth' images by frame: in their subfolder, or mixed in `path`."""
    folder = path / subfolder if subfolder else find_folder(path, kind)
    if folder:
        files = ImageIndex(folder).files
    else:
        mixed = [x for x in input_images(path) if ("depth" in x.name.lower()) == (kind == "depth")]
        files = {frame_key(file.name): file for file in mixed}
        if len(files) < len(mixed):
            raise ValueError(f"{path} has several {kind} images of one frame; use subfolders")
    if not files:
        for file in sorted(path.glob("[!.]*")):
            refuse_unread_format(file)
        raise ValueError(
            f"{folder or path} has no {kind} images; expected a bag, or the subfolders color/ and "
            "depth/ (or those given with --color and --depth) with images of the same names"
        )
    return folder or path, files


def _stamp(file: Path) -> int:
    """Read a name such as TUM's 1305031102.175304 as nanoseconds; one without a time gives 0."""
    if not (found := _TIMESTAMP.search(file.stem)):
        return 0
    whole, fraction = found.groups("")
    point = len(whole) if len(whole) < _MILLISECOND_DIGITS else _SECOND_DIGITS
    digits = whole + fraction
    return int(digits[:point]) * SECOND + int(digits[point:].ljust(9, "0")[:9])


def _pair_by_time(
    colors: list[Path], depths: list[Path], options: ReadOptions
) -> list[tuple[Any, Any]]:
    pairer = options.pairer()
    adds = [(file, pairer.add_color) for file in colors] + [(f, pairer.add_depth) for f in depths]
    adds.sort(key=lambda add: _stamp(add[0]))
    pairs = [pair for file, add in adds for pair in add(_stamp(file), file, _stamp(file))]
    return [*pairs, *pairer.flush()]
