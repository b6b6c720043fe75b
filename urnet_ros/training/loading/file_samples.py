"""Batches decoded from a data set's files, index samplers, and the data fingerprint."""

import hashlib
import itertools
import math
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from urnet_ros.camera.depth import to_metres
from urnet_ros.data.dataset import Dataset
from urnet_ros.labels.label_set import UNLABELLED
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.training.recipe import Recipe
from urnet_ros.utils.parallel import batches, parallel_map, prefetch

# rgb: uint8. depth: normalised. labels: class id + 1, with 0 for none. aspect: width / height.
# A teacher adds logits and features. Each is N x C x height x width, of its own resolution.
Batch = dict[str, Tensor]

_FINGERPRINT_SAMPLES = 1000
_CHUNK = 32 if torch.cuda.is_available() else 2  # More would overflow a CPU's cache.


@dataclass(frozen=True)
class FileSamples:
    """A data set's samples, resized to `size` for collation; `aspect` keeps their true shape."""

    dataset: Dataset
    size: tuple[int, int]
    normalise: Normalise
    device: torch.device
    aspect: float | None = None

    @classmethod
    def for_recipe(
        cls, dataset: Dataset, recipe: Recipe, normalise: Normalise, device: torch.device
    ) -> "FileSamples":
        """Load at the first samples' median size, capped at what the largest zoom needs."""
        distill = recipe.distill
        shapes = [dataset[i].rgb.shape[:2] for i in range(min(len(dataset), 15))]
        height, width = sorted(shapes, key=math.prod)[len(shapes) // 2]
        true_aspect = distill.photo_aspect if distill and dataset.task == "unlabelled" else None
        aspect = true_aspect or width / height
        area = min(height * width, math.prod(recipe.input_size) * recipe.augment.zoom[1] ** 2)
        size = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        return cls(dataset, size, normalise, device, true_aspect)

    def __len__(self) -> int:
        return len(self.dataset)

    def batches(self, order: Iterable[Tensor]) -> Iterator[Batch]:
        """Decode on threads, one batch ahead."""
        with ThreadPoolExecutor() as pool:
            submitted = (pool.map(self._read, indices.tolist()) for indices in order)
            with closing(prefetch(submitted, 1)) as pending:
                yield from (self._collate(list(samples)) for samples in pending)

    def _read(self, index: int) -> dict[str, np.ndarray]:
        sample, size = self.dataset[index], self.size[::-1]
        height, width = sample.rgb.shape[:2]
        depth = to_metres(sample.depth) if self.dataset.metric else sample.depth.astype(np.float32)
        method = cv2.INTER_AREA if width > size[0] else cv2.INTER_LINEAR
        arrays = {
            "rgb": cv2.resize(sample.rgb, size, interpolation=method).transpose(2, 0, 1),
            "depth": cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)[None],
            "aspect": np.full((1, 1, 1), self.aspect or width / height, np.float32),
        }
        if not isinstance(sample.labels, np.ndarray):
            arrays["labels"] = np.full((1, 1, 1), sample.labels + 1, np.int32)
        elif self.dataset.task != "unlabelled":
            ids = cv2.resize(sample.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
            arrays["labels"] = np.where(ids == UNLABELLED, 0, ids + 1).astype(np.uint8)[None]
        if sample.teacher_logits is not None:
            grid = [math.ceil(side / 4) for side in size]
            planes = [cv2.resize(plane, grid) for plane in sample.teacher_logits]
            arrays["logits"] = np.stack(planes).astype(np.float16)
        return arrays

    def _collate(self, samples: list[dict[str, np.ndarray]]) -> Batch:
        batch = {
            key: torch.from_numpy(np.stack([sample[key] for sample in samples])).to(self.device)
            for key in samples[0]
        }
        return batch | {"depth": self.normalise.depth(batch["depth"]).half()}


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def checksum(pixels: np.ndarray | int) -> int:
    return zlib.crc32(np.asarray(pixels).tobytes())


def fingerprint(dataset: Dataset) -> str:
    """Hash a data set's classes, its sample names, and the content of many samples."""

    def checksums(index: int) -> list[int]:
        sample = dataset[index]
        return [checksum(x) for x in (sample.rgb, sample.depth, sample.labels)]

    chosen = range(0, len(dataset), math.ceil(len(dataset) / _FINGERPRINT_SAMPLES))
    return digest(dataset.label_set.names, list(dataset.names), *parallel_map(checksums, chosen))


def ordered_indices(count: int, start: int = 0) -> list[Tensor]:
    """Indices from `start` to `count`, in chunks."""
    return list(torch.arange(start, count).split(_CHUNK)) if start < count else []


def shuffled_indices(count: int, size: int, seed: int, step: int, shard: slice) -> Iterator[Tensor]:
    """This rank's `shard` of endless batches from `step` on; an epoch has each sample once."""
    epoch, offset = divmod(step * size, count)
    epochs = (np.random.default_rng([seed, x]).permutation(count) for x in itertools.count(epoch))
    indices = itertools.islice(itertools.chain.from_iterable(epochs), offset, None)
    return (torch.tensor(batch[shard]) for batch in batches(indices, size))
