"""The data loader: an endless stream of training batches."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from accelerate import Accelerator

from urnet_ros.data.dataset import Dataset
from urnet_ros.nets import Network
from urnet_ros.nets.dinov2 import DinoEncoder
from urnet_ros.runtime.model_info import ModelInfo
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.training.acceleration import DTYPES
from urnet_ros.training.augment.augmenter import Augmenter
from urnet_ros.training.augment.batch_random import BatchRandom
from urnet_ros.training.augment.sensor_noise import degrade_depth
from urnet_ros.training.distill.job import has_teacher_outputs
from urnet_ros.training.distill.teacher import Teacher
from urnet_ros.training.loading.file_samples import Batch, FileSamples, digest, shuffled_indices
from urnet_ros.training.loading.sample_cache import SampleSource, Transform, cache_samples
from urnet_ros.training.recipe import Recipe

_PROJECTION_SAMPLES = 48

log = logging.getLogger(__name__)


class BatchLoader:
    """Mixes labelled and unlabelled samples. Each batch is determined by its step number."""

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
        used = [(s, n) for s, n in zip(sets, self._batch_split(*sets), strict=True) if s and n]
        files = [
            FileSamples.for_recipe(dataset, recipe, self.normalise, accelerator.device)
            for dataset, _ in used
        ]
        if recipe.distill and not has_teacher_outputs(files[0].dataset):
            sources = self._teacher_outputs(files, info)
        elif recipe.augment.views:
            sources = [self._cached_views(files[0], net)]
        else:
            sources = [cache_samples(each, lambda batch, _: batch) for each in files]
        # Each source, with the samples that it contributes to a batch over all processes.
        self.parts = [(s, count) for s, (_, count) in zip(sources, used, strict=True)]

    @property
    def steps_per_epoch(self) -> float:
        views = self.recipe.augment.views or 1
        return max(len(source) / views / count for source, count in self.parts)

    def batches(self, start: int) -> Iterator[Batch]:
        streams = [self._augmented(index, start) for index in range(len(self.parts))]
        for parts in zip(*streams, strict=True):
            yield {key: torch.cat([part[key] for part in parts]) for key in parts[0]}

    def _augmented(self, index: int, start: int) -> Iterator[Batch]:
        source, count = self.parts[index]
        per_rank = count // self.accelerator.num_processes
        first = per_rank * self.accelerator.process_index
        shard, seed = slice(first, first + per_rank), 2 * self.recipe.seed + index
        order = shuffled_indices(len(source), count, seed, start, shard)
        for step, batch in enumerate(source.batches(order), start):
            random = BatchRandom(hash((seed, step)), count, shard, self.accelerator.device)
            yield (self._cached_view if self.recipe.augment.views else self.augment)(batch, random)

    def _batch_split(self, labelled: Dataset | None, unlabelled: Dataset | None) -> tuple[int, int]:
        """Split the batch between the two sets, in whole pairs for each process."""
        size, distill = self.recipe.batch_size, self.recipe.distill
        processes = self.accelerator.num_processes
        multiple = processes * (2 if self.recipe.augment.cutmix else 1)
        if size % multiple:
            raise ValueError(f"batch_size is {size}; expected a multiple of {multiple}")
        steps = self.recipe.accumulation_steps
        if size % (parts := processes * steps) or size < 2 * steps:
            raise ValueError(
                f"a batch of {size} does not split into {parts} equal parts of 2 or more; "
                "change batch_size or accumulation_steps"
            )
        if unlabelled and not distill:
            raise ValueError("unlabelled images need a recipe with a teacher, such as `distill`")
        if not (labelled and unlabelled and distill):
            return (size, 0) if labelled else (0, size)
        wanted = size * (1 - distill.unlabelled_share)
        with_labels = multiple * math.ceil(wanted / multiple - 1e-9)
        if with_labels == size and distill.unlabelled_share:
            raise ValueError(
                f"a batch of {size}, split in units of {multiple}, has no room for photographs; "
                "raise batch_size or distill.unlabelled_share"
            )
        if not math.isclose(with_labels, wanted):
            log.warning("Rounding up to %d labelled samples in a batch of %d", with_labels, size)
        return with_labels, size - with_labels

    def _teacher_outputs(self, files: list[FileSamples], info: ModelInfo) -> list[SampleSource]:
        teacher = Teacher.for_recipe(self.recipe, self.accelerator)
        settings = teacher.settings
        teacher.check_student(info)
        if settings.feature_weight:
            count = min(len(files[-1]), _PROJECTION_SAMPLES)
            indices = torch.linspace(0, len(files[-1]) - 1, count).long()
            teacher.fit_projection(files[-1].batches(indices.split(8)))
        cache_key = settings, teacher.source.digest
        return [self._cached(each, lambda x, _: teacher(x), *cache_key) for each in files]

    def _cached_views(self, files: FileSamples, net: Network) -> SampleSource:
        """Cache a few fixed augmentations of each image, so a frozen backbone runs only once."""
        recipe, device, encoder = self.recipe, self.accelerator.device, net.encoder
        if not isinstance(encoder, DinoEncoder):
            raise ValueError("augment.views needs a frozen backbone, such as a DINOv2 teacher's")
        encoder.to(device)

        def transform(batch: Batch, first: int) -> Batch:
            random = BatchRandom(hash((recipe.seed, first)), len(batch["rgb"]), slice(None), device)
            view = self.augment(batch, random)
            with self.accelerator.autocast():
                view["tokens"] = encoder.tokens(view["rgb"])
            return {key: x.half() for key, x in view.items()}

        names = list(files.dataset.names) * (recipe.augment.views or 1)
        repeated = replace(files, dataset=replace(files.dataset, names=names))
        settings = recipe.architecture, recipe.input_size, recipe.augment, recipe.loss.stride
        return self._cached(repeated, transform, settings, recipe.seed)

    def _cached_view(self, batch: Batch, random: BatchRandom) -> Batch:
        """The backbone reads only colour, so depth gets new noise at each step."""
        precision = DTYPES[self.accelerator.mixed_precision]
        view = {key: x.to(precision) if key == "tokens" else x.float() for key, x in batch.items()}
        if "true_depth" in view:
            view["depth"] = degrade_depth(view["true_depth"], self.recipe.augment, random)
        return view

    def _cached(self, files: FileSamples, transform: Transform, *cache_key: object) -> SampleSource:
        """Key a cache by the settings that made it, so that a stale one is never read."""
        folder = self.cache / digest(cache_key, files.size, files.dataset.task)
        # Rank 0 fills a cache on disk; then each machine's first rank, if its disk is separate.
        with self.accelerator.main_process_first(), self.accelerator.local_main_process_first():
            return cache_samples(files, transform, folder)
