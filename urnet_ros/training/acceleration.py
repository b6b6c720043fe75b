"""Mixed precision, torch.compile and distributed training."""

import logging
from datetime import timedelta

import cv2
import torch
from accelerate import Accelerator
from accelerate.utils import AutocastKwargs, InitProcessGroupKwargs
from torch import Tensor, nn

from urnet_ros.runtime.backends.eager import cpu_has_bfloat16
from urnet_ros.runtime.gpu import gpu_warning, has_usable_gpu
from urnet_ros.training.loading.file_samples import Batch
from urnet_ros.training.losses import Objective
from urnet_ros.training.recipe import Recipe

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "no": torch.float32}

log = logging.getLogger(__name__)


def limit_threads(threads: int) -> None:
    """Keep torch and OpenCV to this many CPU threads; 0 leaves them all."""
    if threads:
        torch.set_num_threads(threads)
        cv2.setNumThreads(threads)


def make_accelerator(recipe: Recipe) -> Accelerator:
    """Use mixed precision only where the hardware has it: emulated, it is far slower."""
    cuda = has_usable_gpu()
    if warning := gpu_warning():
        log.warning("warning: %s", warning)
    if recipe.precision == "float32":
        precision = "no"
    elif cuda:
        precision = "bf16" if torch.cuda.get_device_capability() >= (8, 0) else "fp16"
    else:
        precision = "bf16" if cpu_has_bfloat16() else "no"
    torch.backends.cudnn.benchmark = True
    if recipe.precision == "auto" and cuda:
        torch.set_float32_matmul_precision("high")
    handlers = [
        AutocastKwargs(cache_enabled=False),  # A CUDA graph must recast the weights.
        InitProcessGroupKwargs(timeout=timedelta(days=1)),  # Ranks wait for the teacher cache.
    ]
    return Accelerator(mixed_precision=precision, cpu=not cuda, kwargs_handlers=handlers)


def compile_objective(objective: Objective, example: Batch, accelerator: Accelerator) -> None:
    """Compile each block, which is much faster than the whole net; on a GPU, use a CUDA graph."""
    cuda = accelerator.device.type == "cuda"
    for name, module in objective.net.named_modules():
        # On a CPU, the compiled backward pass of a decoder's upsampling is several times slower.
        if (cuda and name == "decoder") or name.split(".")[-2:-1] == ["blocks"]:
            module.compile(dynamic=False)
    objective.label_loss = torch.compile(objective.label_loss, dynamic=False)  # type: ignore[method-assign]
    if cuda and accelerator.num_processes == 1:
        with accelerator.autocast():
            torch.cuda.make_graphed_callables(objective, (example,))  # type: ignore[arg-type]


class _SyncBatchNorm(nn.BatchNorm2d):
    """Batch norm over all processes' samples. torch's SyncBatchNorm runs on GPUs only."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        from torch.distributed.nn.functional import all_reduce  # Some Jetson builds lack it.

        assert self.running_mean is not None and self.running_var is not None and self.momentum
        count = x[:, 0].numel() * torch.distributed.get_world_size()
        mean = all_reduce(x.float().sum((0, 2, 3))) / count
        centred = x - mean[:, None, None]
        variance = all_reduce(centred.square().sum((0, 2, 3))) / count
        self.running_mean.lerp_(mean.detach(), self.momentum)
        self.running_var.lerp_(variance.detach() * count / (count - 1), self.momentum)
        scale = self.weight * (variance + self.eps).rsqrt()
        return (centred * scale[:, None, None] + self.bias[:, None, None]).to(x.dtype)


def convert_sync_batchnorm(parent: nn.Module) -> None:
    """Synchronise batch norms in place, so that results do not depend on the world size."""
    for name, child in parent.named_children():
        convert_sync_batchnorm(child)
        if type(child) is nn.BatchNorm2d:
            synced = _SyncBatchNorm(child.num_features, child.eps, child.momentum)
            for key, tensor in child.state_dict(keep_vars=True).items():
                setattr(synced, key, tensor)  # Not a copy: the EMA tracks these tensors.
            setattr(parent, name, synced.train(child.training))
