"""Folders of colour and depth images, with marks from an annotation tool in place of labels."""

import logging
from functools import cache
from pathlib import Path
from threading import Lock

import numpy as np

from urnet_ros.backbones import LICENCE, SAM
from urnet_ros.camera.codecs import decode_file
from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.data.file_matching import ImageIndex, find, find_folder, frame_key, require
from urnet_ros.data.file_names import KINDS, SPLITS
from urnet_ros.data.folder_setup import read_setup
from urnet_ros.data.images import check_turned_alike, encode_image, read_color, read_depth
from urnet_ros.data.layouts.common import WHOLE
from urnet_ros.data.layouts.custom import split_file
from urnet_ros.data.layouts.lists import read_split
from urnet_ros.data.marks import find_marks, read_marks
from urnet_ros.data.marks.masks import ImageFinder, MarkPainter, class_names, needs_sam
from urnet_ros.data.marks.shapes import MarkedImage
from urnet_ros.labels.label_set import UNLABELLED, LabelSet, name_key

BACKGROUND = "background"  # the class of all that is not marked

log = logging.getLogger(__name__)


def splits(root: Path) -> list[str]:
    labels = find_folder(root, "labels")
    has_label_images = labels and labels.is_dir() and ImageIndex(labels).files
    if has_label_images or not (find_folder(root, "color") and any(find_marks(root))):
        return []
    found = [x for x in SPLITS if split_file(root, x) or _split_folder(root, x)]
    return found or [WHOLE]


def load(root: Path, split: str) -> Dataset:
    images = read_marks(root)
    frames = _frames(root, split, images)
    if unmarked := sum(not image.marks for image, *_ in frames.values()):
        log.info("In %s, %d listed images have no marks, and so are all background", root, unmarked)
    names = [BACKGROUND, *(x for x in class_names(images) if name_key(x) != BACKGROUND)]
    if len(names) > UNLABELLED:
        raise ValueError(f"{root} marks {len(names)} classes; expected at most {UNLABELLED}")
    paint, painting = MarkPainter(names), Lock()

    @cache  # SAM takes seconds, and a compressed label image only kilobytes.
    def encoded_labels(name: str) -> bytes:
        image, color, _ = frames[name]
        with painting:
            labels = paint(image, read_color(color))
        return encode_image(labels * (labels != UNLABELLED))

    def read(name: str) -> Sample:
        _, color, depth_file = frames[name]
        rgb, depth = read_color(color), read_depth(depth_file)
        check_turned_alike(color, rgb, depth)
        labels = decode_file(np.frombuffer(encoded_labels(name), np.uint8))
        return Sample(name, rgb, depth, labels, depth_file)

    setup = read_setup(root)
    sources = {SAM.repository: LICENCE} if any(map(needs_sam, images)) else {}
    label_set = LabelSet.from_names(names)
    return Dataset(label_set, list(frames), read, setup.metric, setup=setup, sources=sources)


def _frames(
    root: Path, split: str, images: list[MarkedImage]
) -> dict[str, tuple[MarkedImage, Path, Path]]:
    """Each marked frame of a split, with its colour and depth file."""
    folders = [require(root, *KINDS[kind]) for kind in ("color", "depth")]
    finder, depths = ImageFinder(folders[0]), ImageIndex(folders[1])
    listed, within = split_file(root, split), _split_folder(root, split) or folders[0]
    chosen = listed and {files[0] for files in read_split(listed, folders).values()}
    frames: dict[str, tuple[MarkedImage, Path, Path]] = {}
    for image in images:
        if not (color := finder.search(image)):
            raise ValueError(f"{image.source} marks {image.name}, which is not in {folders[0]}")
        if (name := color.relative_to(folders[0]).as_posix()) in frames:
            raise ValueError(
                f"{frames[name][0].source} and {image.source} both mark {name}; keep one"
            )
        if color in chosen if chosen else color.is_relative_to(within):
            frames[name] = image, color, depths.partner(frame_key(name), color)
    return frames


def _split_folder(root: Path, split: str) -> Path | None:
    return find(require(root, *KINDS["color"]), *SPLITS.get(split, ()))
