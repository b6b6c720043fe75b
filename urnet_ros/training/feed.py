"""A recipe's endless stream of training batches."""

import hashlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator

from urnet_ros.data.dataset import Dataset
from urnet_ros.runtime import weights
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.runtime.weights import ModelInfo
from urnet_ros.training.acceleration import DTYPES
from urnet_ros.training.augment import Augmenter
from urnet_ros.training.dice import Dice
from urnet_ros.training.distill import Teacher
from urnet_ros.training.recipe import Recipe
from urnet_ros.training.sources import Batch, Files, fingerprint, shuffled
from urnet_ros.training.store import Source, keep

_PROJECTION_SAMPLES = 48


@dataclass(frozen=True)
class _Part:
    """A source, and how many samples it adds to each batch, over all processes."""

    source: Source
    count: int


class Feed:
    """Mixes labelled and unlabelled samples. A step's batch depends on the step alone."""

    def __init__(
        self,
        recipe: Recipe,
        info: ModelInfo,
        sets: tuple[Dataset | None, Dataset | None],
        accelerator: Accelerator,
        cache: Path,
    ) -> None:
        self.recipe, self.accelerator, self.cache = recipe, accelerator, cache
        self.normalise = Normalise(info.normalisation).to(accelerator.device)
        self.augment = Augmenter(recipe, len(info.label_set.names), self.normalise)
        used = [(s, n) for s, n in zip(sets, self._counts(*sets), strict=True) if s and n]
        files = [self._files(dataset) for dataset, _ in used]
        sources = self._taught(files, info) if recipe.distill else [keep(files[0], dict)]
        self.parts = [_Part(s, count) for s, (_, count) in zip(sources, used, strict=True)]

    @property
    def steps_per_epoch(self) -> float:
        return max(len(part.source) / part.count for part in self.parts)

    def batches(self, start: int) -> Iterator[Batch]:
        streams = [self._augmented(index, start) for index in range(len(self.parts))]
        for parts in zip(*streams, strict=True):
            yield {key: torch.cat([part[key] for part in parts]) for key in parts[0]}

    def _augmented(self, index: int, start: int) -> Iterator[Batch]:
        source, count = self.parts[index].source, self.parts[index].count
        each = count // self.accelerator.num_processes
        first = each * self.accelerator.process_index
        share, seed = slice(first, first + each), 2 * self.recipe.seed + index
        order = shuffled(len(source), count, seed, start, share)
        for step, batch in zip(itertools.count(start), source.batches(order)):
            dice = Dice(hash((seed, step)), count, share, self.accelerator.device)
            yield self.augment(batch, dice)

    def _counts(self, labelled: Dataset | None, unlabelled: Dataset | None) -> tuple[int, int]:
        """Split the batch between the two sets, in whole pairs for each process."""
        size, distill = self.recipe.batch_size, self.recipe.distill
        processes = self.accelerator.num_processes
        unit = processes * (2 if self.recipe.augment.cutmix else 1)
        if size % unit:
            raise ValueError(f"batch_size is {size}; expected a multiple of {unit}")
        if unlabelled and not distill:
            raise ValueError("unlabelled images need a recipe with a teacher, such as `distill`")
        if not (labelled and unlabelled and distill):
            return (size, 0) if labelled else (0, size)
        with_labels = unit * math.ceil(size * (1 - distill.unlabelled_share) / unit - 1e-9)
        return with_labels, size - with_labels

    def _files(self, dataset: Dataset) -> Files:
        """Hold samples at the size of the first ones, or the largest that a view can show."""
        recipe, distill = self.recipe, self.recipe.distill
        shapes = [dataset[i].rgb.shape[:2] for i in range(min(len(dataset), 15))]
        height, width = sorted(shapes, key=math.prod)[len(shapes) // 2]
        squashed = distill.photo_aspect if distill and dataset.task == "unlabelled" else None
        aspect = squashed or width / height
        area = min(height * width, math.prod(recipe.input_size) * recipe.augment.zoom[1] ** 2)
        size = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        return Files(dataset, size, self.normalise, self.accelerator.device, squashed)

    def _taught(self, files: list[Files], info: ModelInfo) -> list[Source]:
        settings, accelerator = self.recipe.distill, self.accelerator
        assert settings
        teacher = Teacher(settings, accelerator.device, DTYPES[accelerator.mixed_precision])
        teacher.check_pupil(info)
        if settings.feature_weight:
            count = min(len(files[-1]), _PROJECTION_SAMPLES)
            spread = torch.linspace(0, len(files[-1]) - 1, count).long()
            teacher.fit_projection(files[-1].batches(spread.split(8)))
        # The first process fills a cache on disk; then one on each machine, if it has its own.
        with accelerator.main_process_first(), accelerator.local_main_process_first():
            return [keep(each, teacher, self.cache / self._digest(each)) for each in files]

    def _digest(self, files: Files) -> str:
        """Name a cache after what it was made from, so that a stale one is never read."""
        assert self.recipe.distill
        digest = hashlib.sha256(weights.locate(self.recipe.distill.teacher).read_bytes())
        digest.update(repr((self.recipe.distill, files.size, fingerprint(files.dataset))).encode())
        return digest.hexdigest()[:16]
