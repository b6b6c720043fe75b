"""A packed distillation job: images and a teacher's outputs, in zip files of a limited size."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from urnet_ros.camera.codecs import decode_file
from urnet_ros.camera.decode import file_to_rgb
from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.labels.label_set import UNLABELLED, LabelSet
from urnet_ros.utils.errors import error_prefix
from urnet_ros.utils.schema import Schema, validate_json

MANIFEST = "job.json"
LABELLED, PHOTOS, VALIDATION = SETS = ("train", "photos", "val")

_TILES = 12  # classes side by side, in the image of a teacher's outputs
_ENCODINGS = {
    "color.jpg": [cv2.IMWRITE_JPEG_QUALITY, 90, cv2.IMWRITE_JPEG_OPTIMIZE, 1],
    "depth.png": [cv2.IMWRITE_PNG_COMPRESSION, 6],
    "labels.png": [cv2.IMWRITE_PNG_COMPRESSION, 6],
    "teacher.jpg": [cv2.IMWRITE_JPEG_QUALITY, 75, cv2.IMWRITE_JPEG_OPTIMIZE, 1],
}


class Part(Schema):
    """One zip file: its length in bytes, and the number of samples in it."""

    size: int
    samples: int

    def is_whole(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size == self.size


class Manifest(Schema):
    """What a job holds. It is rewritten after each part, so that packing can resume."""

    format_version: Literal[1] = 1
    key: str  # a digest of the data, the teacher and the settings
    classes: tuple[str, ...]
    colors: tuple[tuple[int, ...], ...]
    sources: dict[str, str]
    samples: int  # once it is complete
    parts: tuple[Part, ...] = ()

    @property
    def packed(self) -> int:
        return sum(part.samples for part in self.parts)


@dataclass(frozen=True)
class TrainingSets:
    """The data sets of a run, packed or not."""

    labelled: Dataset | None
    photos: Dataset | None
    validation: Dataset | None


def part_path(folder: Path, index: int) -> Path:
    return folder / f"part-{index:04}.zip"


def is_job(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def has_teacher_outputs(dataset: Dataset) -> bool:
    return dataset[0].teacher_logits is not None


def read_manifest(folder: Path) -> Manifest:
    with error_prefix(folder / MANIFEST):
        return validate_json(Manifest, folder / MANIFEST)


def encode_sample(sample: Sample, has_labels: bool) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content. Depth may be smaller than colour."""
    images = {"color.jpg": sample.rgb[..., ::-1], "depth.png": sample.depth}
    if has_labels:
        images["labels.png"] = np.asarray(sample.labels)
    if (logits := sample.teacher_logits) is not None:
        roots = np.exp((logits - logits.max(0)) / 2)  # They keep small probabilities through JPEG.
        planes = np.pad(roots, [(0, -len(roots) % _TILES), (0, 0), (0, 0)])
        tiled = np.vstack([np.hstack(list(row)) for row in np.split(planes, len(planes) // _TILES)])
        images["teacher.jpg"] = cv2.convertScaleAbs(tiled, alpha=255)
    for kind, image in images.items():
        yield (
            f"{sample.name}.{kind}",
            cv2.imencode(f".{kind}", image, _ENCODINGS[kind])[1].tobytes(),
        )


def open_job(folder: Path) -> TrainingSets:
    """Open a job whose parts are all there."""
    manifest = read_manifest(folder)
    if manifest.packed < manifest.samples:
        raise ValueError(f"{folder} is not packed to its end; run `urnet pack` again")
    files: dict[str, zipfile.ZipFile] = {}
    for index, part in enumerate(manifest.parts):
        if not part.is_whole(path := part_path(folder, index)):
            raise ValueError(f"{path} is missing or not whole; expected {part.size} bytes")
        with _reading(path):
            archive = zipfile.ZipFile(path)
        files |= dict.fromkeys(archive.namelist(), archive)
    label_set = LabelSet(manifest.classes, manifest.colors)

    def dataset(name: str) -> Dataset | None:
        suffix = ".color.jpg"
        names = [x.removesuffix(suffix) for x in files if x.startswith(name) and x.endswith(suffix)]
        return (
            Dataset(
                label_set,
                names,
                lambda sample: _read_sample(files, sample, len(manifest.classes)),
                task="unlabelled" if name == PHOTOS else "semantic",
                sources=manifest.sources,
            )
            or None
        )

    return TrainingSets(*map(dataset, SETS))


def _read_sample(files: Mapping[str, zipfile.ZipFile], name: str, classes: int) -> Sample:
    def image(kind: str) -> np.ndarray:
        archive = files[f"{name}.{kind}"]
        with _reading(archive.filename):
            return decode_file(np.frombuffer(archive.read(f"{name}.{kind}"), np.uint8))

    rgb = file_to_rgb(image("color.jpg"))
    depth = cv2.resize(image("depth.png"), rgb.shape[1::-1])
    unlabelled = np.broadcast_to(np.uint8(UNLABELLED), depth.shape)
    labels = image("labels.png") if f"{name}.labels.png" in files else unlabelled
    logits = None
    if f"{name}.teacher.jpg" in files:
        tiled = 2 * np.log(np.maximum(image("teacher.jpg"), 0.5), dtype=np.float32)
        rows = np.vsplit(tiled, math.ceil(classes / _TILES))
        logits = np.stack([plane for row in rows for plane in np.hsplit(row, _TILES)][:classes])
    return Sample(name, rgb, depth, labels, teacher_logits=logits)


@contextmanager
def _reading(part: object) -> Iterator[None]:
    try:
        yield
    except zipfile.BadZipFile as error:
        raise ValueError(f"{part} is damaged; copy it again ({error})") from error
