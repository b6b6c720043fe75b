"""Runs a teacher over data sets, and writes a job that trains without it."""

import math
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import torch

from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.data.output_marks import contents
from urnet_ros.training.acceleration import make_accelerator
from urnet_ros.training.distill import job
from urnet_ros.training.distill.teacher import Teacher
from urnet_ros.training.loading.file_samples import (
    Batch,
    FileSamples,
    digest,
    fingerprint,
    ordered_indices,
)
from urnet_ros.training.recipe import Recipe
from urnet_ros.utils.atomic import atomic_write
from urnet_ros.utils.parallel import parallel_map, with_progress

Files = list[tuple[str, bytes]]  # those of one sample

_ZIP_OVERHEAD = 200  # bytes for each file, at most


def pack(recipe: Recipe, sets: job.TrainingSets, folder: Path, part_bytes: int) -> job.Manifest:
    """Write the job into `folder`, after the parts that a stopped run left there."""
    given = {name: x for name, x in zip(job.SETS, vars(sets).values(), strict=True) if x}
    if not recipe.distill:
        raise ValueError("packing needs a recipe with a teacher, such as `continue`")
    if not all(x.metric and x.task in ("semantic", "unlabelled") for x in given.values()):
        raise ValueError("packing needs a data set with label images and metric depth")
    accelerator = make_accelerator(recipe)
    teacher = Teacher.for_recipe(recipe, accelerator)
    files = {
        name: FileSamples.for_recipe(x, recipe, teacher.normalise, accelerator.device)
        for name, x in given.items()
    }
    manifest = _start(folder, teacher, files, part_bytes)
    remaining = with_progress(
        _samples(teacher, files, manifest.packed), manifest.samples - manifest.packed, "Packing"
    )
    encoded = parallel_map(
        lambda x: list(job.encode_sample(x, not x.name.startswith(job.PHOTOS))), remaining
    )
    for samples in _parts(encoded, part_bytes):
        path = job.part_path(folder, len(manifest.parts))
        with atomic_write([path]) as (temporary,), zipfile.ZipFile(temporary, "w") as archive:
            for name, content in chain.from_iterable(samples):
                archive.writestr(zipfile.ZipInfo(name), content)
        part = job.Part(size=path.stat().st_size, samples=len(samples))
        manifest = manifest.model_copy(update={"parts": (*manifest.parts, part)})
        _write_manifest(folder, manifest)
    return manifest


def _start(
    folder: Path, teacher: Teacher, files: dict[str, FileSamples], part_bytes: int
) -> job.Manifest:
    """The manifest of a stopped run of the same job, or a new one."""
    datasets: list[Dataset] = [x.dataset for x in files.values()]
    classes = datasets[0].label_set
    teacher.check_classes(classes)
    sizes = [x.size for x in files.values()]
    settings = teacher.source.digest, teacher.settings.teacher_size, sizes, part_bytes
    key = digest(settings, *map(fingerprint, datasets))
    if job.is_job(folder) and (old := job.read_manifest(folder)).key == key:
        whole = [x.is_whole(job.part_path(folder, i)) for i, x in enumerate(old.parts)]
        return old.model_copy(update={"parts": old.parts[: [*whole, False].index(False)]})
    is_empty_job = job.is_job(folder) and list(contents(folder)) == [folder / job.MANIFEST]
    if folder.exists() and any(contents(folder)) and not is_empty_job:
        raise FileExistsError(f"{folder} holds other files, or another job; choose a new folder")
    manifest = job.Manifest(
        key=key,
        classes=classes.names,
        colors=classes.colors,
        sources=teacher.sources | {k: v for x in datasets for k, v in x.sources.items()},
        samples=sum(map(len, datasets)),
    )
    _write_manifest(folder, manifest)
    return manifest


def _write_manifest(folder: Path, manifest: job.Manifest) -> None:
    with atomic_write([folder / job.MANIFEST]) as (temporary,):
        temporary.write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")


def _samples(teacher: Teacher, files: dict[str, FileSamples], skipped: int) -> Iterator[Sample]:
    for name, source in files.items():
        index, skipped = min(skipped, len(source)), max(0, skipped - len(source))
        for batch in source.batches(ordered_indices(len(source), index)):
            measured = batch["depth"].flatten(1).any(1).tolist()
            batch = batch if name == job.VALIDATION else teacher(batch)
            inverse = teacher.normalise.inverse_depth(batch["depth"].float())
            batch["depth"] = torch.where(inverse > 0, 1000 / inverse, 0).round()
            for row, is_measured in enumerate(measured):
                one = {key: x[row].cpu() for key, x in batch.items()}
                yield _sample(f"{name}/{index:07}", one, is_measured)
                index += 1


def _sample(name: str, tensors: Batch, has_measured_depth: bool) -> Sample:
    """One row of a batch, back in its true shape."""
    height = tensors["rgb"].shape[1]
    size = round(height * float(tensors["aspect"])), height

    def nearest(key: str, dtype: type) -> np.ndarray:
        image: np.ndarray = tensors[key][0].numpy().astype(dtype)
        return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)

    depth = nearest("depth", np.uint16)
    if not has_measured_depth:  # An estimate has no finer detail.
        depth = cv2.resize(depth, [math.ceil(x / 4) for x in size], interpolation=cv2.INTER_AREA)
    return Sample(
        name,
        cv2.resize(tensors["rgb"].permute(1, 2, 0).numpy(), size),
        depth,
        nearest("labels", np.uint8) - 1 if "labels" in tensors else 0,
        teacher_logits=tensors["logits"].float().numpy() if "logits" in tensors else None,
    )


def _parts(samples: Iterable[Files], limit: int) -> Iterator[list[Files]]:
    part: list[Files] = []
    total = 0
    for files in samples:
        size = sum(len(content) + _ZIP_OVERHEAD for _, content in files)
        if size > limit:
            raise ValueError(f"one image takes {size / 1e6:.1f} MB; raise --part-size")
        if total + size > limit:
            yield part
            part, total = [], 0
        part.append(files)
        total += size
    if part:
        yield part
