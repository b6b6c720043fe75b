"""A recipe's endless stream of training batches."""

import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from accelerate import Accelerator

from urnet_ros.data.dataset import Dataset
from urnet_ros.nets import Network
from urnet_ros.nets.dinov2 import DinoEncoder
from urnet_ros.runtime import graph, weights
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.runtime.weights import ModelInfo
from urnet_ros.training.acceleration import DTYPES
from urnet_ros.training.augment.augmenter import Augmenter
from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.distill.teacher import Teacher
from urnet_ros.training.loading.file_samples import Batch, Files, digest, shuffled
from urnet_ros.training.loading.sample_cache import Compute, Source, keep
from urnet_ros.training.recipe import Recipe

_PROJECTION_SAMPLES = 48

log = logging.getLogger(__name__)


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
        net: Network,
        info: ModelInfo,
        sets: tuple[Dataset | None, Dataset | None],
        accelerator: Accelerator,
        cache: Path,
    ) -> None:
        self.recipe, self.accelerator, self.cache = recipe, accelerator, cache
        self.normalise = Normalise(info.normalisation).to(accelerator.device)
        self.augment = Augmenter(recipe, info.label_set, self.normalise)
        used = [(s, n) for s, n in zip(sets, self._counts(*sets), strict=True) if s and n]
        files = [self._files(dataset) for dataset, _ in used]
        if recipe.distill:
            sources = self._teacher_outputs(files, info)
        elif recipe.augment.views:
            sources = [self._views(files[0], net)]
        else:
            sources = [keep(files[0], lambda batch, _: batch)]
        self.parts = [_Part(s, count) for s, (_, count) in zip(sources, used, strict=True)]

    @property
    def steps_per_epoch(self) -> float:
        views = self.recipe.augment.views or 1
        return max(len(part.source) / views / part.count for part in self.parts)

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
        if self.recipe.augment.views:
            yield from map(self._as_computed, source.batches(order))
            return
        for step, batch in zip(itertools.count(start), source.batches(order)):
            random = BatchRandom(hash((seed, step)), count, share, self.accelerator.device)
            yield self.augment(batch, random)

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
        wanted = size * (1 - distill.unlabelled_share)
        with_labels = unit * math.ceil(wanted / unit - 1e-9)
        if with_labels == size and distill.unlabelled_share:
            raise ValueError(
                f"a batch of {size}, filled {unit} at a time, has no room for photographs; "
                "raise batch_size or distill.unlabelled_share"
            )
        if not math.isclose(with_labels, wanted):
            log.warning("Rounding up to %d labelled samples in a batch of %d", with_labels, size)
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

    def _teacher_outputs(self, files: list[Files], info: ModelInfo) -> list[Source]:
        settings, accelerator = self.recipe.distill, self.accelerator
        assert settings
        teacher = Teacher(settings, accelerator.device, DTYPES[accelerator.mixed_precision])
        teacher.check_student(info)
        if settings.feature_weight:
            count = min(len(files[-1]), _PROJECTION_SAMPLES)
            spread = torch.linspace(0, len(files[-1]) - 1, count).long()
            teacher.fit_projection(files[-1].batches(spread.split(8)))
        made_with = settings, graph.ModelSource(weights.locate(settings.teacher)).digest
        return [self._cached(each, lambda x, _: teacher(x), *made_with) for each in files]

    def _views(self, files: Files, net: Network) -> Source:
        """Augment each image a few times for good, so that a frozen backbone runs only once."""
        recipe, device, encoder = self.recipe, self.accelerator.device, net.encoder
        if not isinstance(encoder, DinoEncoder):
            raise ValueError("augment.views is for a frozen backbone, as the teachers have")
        encoder.to(device)

        def compute(batch: Batch, first: int) -> Batch:
            random = BatchRandom(hash((recipe.seed, first)), len(batch["rgb"]), slice(None), device)
            view = self.augment(batch, random)
            with self.accelerator.autocast():
                view["tokens"] = encoder.tokens(view["rgb"])
            return {key: x.half() for key, x in view.items()}

        names = list(files.dataset.names) * (recipe.augment.views or 1)
        repeated = replace(files, dataset=replace(files.dataset, names=names))
        settings = recipe.architecture, recipe.input_size, recipe.augment, recipe.loss.stride
        return self._cached(repeated, compute, settings, recipe.seed)

    def _as_computed(self, batch: Batch) -> Batch:
        precision = DTYPES[self.accelerator.mixed_precision]
        return {key: x.to(precision) if key == "tokens" else x.float() for key, x in batch.items()}

    def _cached(self, files: Files, compute: Compute, *made_with: object) -> Source:
        """Name a cache after how it was made, so that a stale one is never read."""
        folder = self.cache / digest(made_with, files.size, files.dataset.task)
        # The first process fills a cache on disk; then one on each machine, if it has its own.
        with self.accelerator.main_process_first(), self.accelerator.local_main_process_first():
            return keep(files, compute, folder)
