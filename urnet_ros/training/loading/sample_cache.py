"""Samples that are computed once and then kept, in GPU memory or on disk."""

import logging
import math
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from urnet_ros.training.loading.file_samples import Batch, Files, in_order
from urnet_ros.utils.parallel import with_progress

_GPU_SHARE = 0.75  # of its free memory; training needs the rest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Store:
    """All samples of a source, as tensors."""

    tensors: Batch
    device: torch.device

    def __len__(self) -> int:
        return len(self.tensors["rgb"])

    def batches(self, order: Iterable[Tensor]) -> Iterator[Batch]:
        for indices in order:
            indices = indices.to(self.tensors["rgb"].device, non_blocking=True)
            yield {key: x[indices].to(self.device) for key, x in self.tensors.items()}


Source = Files | Store
Compute = Callable[[Batch, int], Batch]  # from some samples, and the index of the first


def keep(files: Files, compute: Compute, folder: Path | None = None) -> Source:
    """Keep `compute`'s results on the GPU if they fit, else in `folder`, resuming what is there.

    With room in neither, `files` comes back as it is.
    """
    example = compute(next(files.batches(in_order(1))), 0)
    shapes = {key: (len(files), *x.shape[1:]) for key, x in example.items()}
    needed = len(files) * sum(x.nbytes for x in example.values())
    if files.device.type == "cuda" and needed < _GPU_SHARE * torch.cuda.mem_get_info()[0]:
        tensors = {key: x.new_empty(shapes[key]) for key, x in example.items()}
        done = torch.zeros(1, dtype=torch.long)
    elif folder:
        _make_room(folder, needed)
        tensors = {key: _mapped(folder / key, shapes[key], x.dtype) for key, x in example.items()}
        done = _mapped(folder / "done", (1,), torch.long)
    else:
        return files
    order = in_order(len(files), int(done))
    for batch in with_progress(files.batches(order), len(order), "Preparing"):
        start, count = int(done), len(batch["rgb"])
        for key, x in compute(batch, start).items():
            tensors[key][start : start + count] = x
        done += count
    return Store(tensors, files.device)


def _make_room(folder: Path, needed: int) -> None:
    """A mapped file that outgrows its disk kills the process, so check first."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    if needed > (free := shutil.disk_usage(folder.parent).free):
        raise OSError(
            f"{folder} needs {needed / 1e9:.1f} GB; its disk has {free / 1e9:.1f} GB free"
        )
    log.info("Keeping %.1f GB of prepared samples in %s", needed / 1e9, folder)
    folder.mkdir()


def _mapped(path: Path, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    return torch.from_file(str(path), shared=True, size=math.prod(shape), dtype=dtype).view(shape)
