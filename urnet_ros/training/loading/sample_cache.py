"""A cache of precomputed samples, in GPU memory or memory-mapped on disk."""

import logging
import math
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from urnet_ros.training.loading.file_samples import Batch, FileSamples, ordered_indices
from urnet_ros.utils.parallel import with_progress

_GPU_FRACTION = 0.75  # of its free memory; training needs the rest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CachedSamples:
    """All samples of a source, as tensors."""

    tensors: Batch
    device: torch.device

    def __len__(self) -> int:
        return len(self.tensors["rgb"])

    def batches(self, order: Iterable[Tensor]) -> Iterator[Batch]:
        for indices in order:
            indices = indices.to(self.tensors["rgb"].device, non_blocking=True)
            yield {key: x[indices].to(self.device) for key, x in self.tensors.items()}


SampleSource = FileSamples | CachedSamples
Transform = Callable[[Batch, int], Batch]  # (batch, index of its first sample)


def cache_samples(files: FileSamples, fn: Transform, folder: Path | None = None) -> SampleSource:
    """Cache `fn`'s outputs on the GPU if they fit, else in `folder`, where it can resume.

    If they do not fit and there is no folder, `files` is returned unchanged.
    """
    example = fn(next(files.batches(ordered_indices(1))), 0)
    shapes = {key: (len(files), *x.shape[1:]) for key, x in example.items()}
    needed = len(files) * sum(x.nbytes for x in example.values())
    if files.device.type == "cuda" and needed < _GPU_FRACTION * torch.cuda.mem_get_info()[0]:
        tensors = {key: x.new_empty(shapes[key]) for key, x in example.items()}
        done = torch.zeros(1, dtype=torch.long)
    elif folder:
        _create_folder(folder, needed)
        tensors = {key: _memmap(folder / key, shapes[key], x.dtype) for key, x in example.items()}
        done = _memmap(folder / "done", (1,), torch.long)
    else:
        return files
    order = ordered_indices(len(files), int(done))
    for batch in with_progress(files.batches(order), len(order), "Caching"):
        start, count = int(done), len(batch["rgb"])
        for key, x in fn(batch, start).items():
            tensors[key][start : start + count] = x
        done += count
    return CachedSamples(tensors, files.device)


def _create_folder(folder: Path, needed: int) -> None:
    """Check the free space first: a memory-mapped file on a full disk kills the process."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    if needed > (free := shutil.disk_usage(folder.parent).free):
        raise OSError(
            f"{folder} needs {needed / 1e9:.1f} GB; its disk has {free / 1e9:.1f} GB free"
        )
    log.info("Caching %.1f GB of samples in %s", needed / 1e9, folder)
    folder.mkdir()


def _memmap(path: Path, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    return torch.from_file(str(path), shared=True, size=math.prod(shape), dtype=dtype).view(shape)
