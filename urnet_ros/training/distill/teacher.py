"""What a teacher adds to a batch: logits, features, and depth for photographs."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional as F

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.nets import Network, fuse
from urnet_ros.nets.layers import resize
from urnet_ros.runtime import weights
from urnet_ros.runtime.backends import open_backend
from urnet_ros.runtime.convert import trace_to_openvino
from urnet_ros.runtime.int8 import quantise
from urnet_ros.runtime.int8_ranges import load_ranges
from urnet_ros.runtime.model_info import ModelInfo
from urnet_ros.runtime.model_options import AUTO, ModelOptions
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.runtime.normalise import Normalise
from urnet_ros.training.acceleration import DTYPES
from urnet_ros.training.loading.file_samples import Batch
from urnet_ros.training.provenance import sources_of
from urnet_ros.training.recipe import Distill, Recipe

_STREAMS = 2  # Two frames side by side are about a tenth faster than one after the other.


class TeacherGraph(nn.Module):
    """Gives logits, the last feature map and, if the network has one, its estimate of depth."""

    def __init__(self, net: Network) -> None:
        super().__init__()
        self.net = net

    def forward(self, rgb: Tensor, depth: Tensor) -> tuple[Tensor, ...]:
        features = self.net.encoder(rgb, depth)
        estimate = getattr(self.net.decoder, "estimate_depth", None)
        return self.net.decode(features), features[-1], *([estimate(features)] if estimate else [])


class Teacher:
    """Runs a trained model on unaugmented batches; on a CPU in int8, if it is calibrated."""

    def __init__(
        self, settings: Distill, device: torch.device, dtype: torch.dtype, precision: str = AUTO
    ) -> None:
        self.settings, self.source = settings, ModelSource(weights.locate(settings.teacher))
        net, self.info = weights.load(self.source.path)
        graph = TeacherGraph(fuse(net)).eval()
        self._run: Callable[[Tensor, Tensor], Sequence[Tensor]]
        if device.type == "cpu" and precision == AUTO and (in_int8 := _in_int8(graph, self.source)):
            self._run = in_int8
        else:
            graph.to(device, dtype)
            self._run = lambda rgb, depth: graph(rgb.to(dtype), depth.to(dtype))
        self.normalise = Normalise(self.info.normalisation).to(device)
        self.projection: tuple[Tensor, Tensor] | None = None

    @classmethod
    def for_recipe(cls, recipe: Recipe, accelerator: Accelerator) -> "Teacher":
        assert recipe.distill
        dtype = DTYPES[accelerator.mixed_precision]
        return cls(recipe.distill, accelerator.device, dtype, recipe.precision)

    @property
    def sources(self) -> dict[str, str]:
        return sources_of(self.source.path)

    def check_classes(self, classes: LabelSet) -> None:
        name = self.settings.teacher
        if classes.names != self.info.label_set.names:
            raise ValueError(
                f"the teacher {name} has different classes from the data; train one on this data "
                "with the recipe `dinov2-b`, and pass its file as distill.teacher"
            )

    def check_student(self, student: ModelInfo) -> None:
        name = self.settings.teacher
        self.check_classes(student.label_set)
        if student.normalisation.depth != self.info.normalisation.depth:
            raise ValueError(
                f"the teacher {name} expects {self.info.normalisation.depth} depth, "
                f"but the student expects {student.normalisation.depth} depth"
            )

    def fit_projection(self, batches: Iterable[Batch]) -> None:
        """Fit a PCA to the last feature map; only its top components are cached."""
        features = torch.cat([self._outputs(batch)[1] for batch in batches])
        tokens = features.movedim(1, -1).flatten(0, 2).double()
        variance, axes = torch.linalg.eigh(tokens.T.cov())
        variance, axes = (x[..., -self.settings.feature_width :] for x in (variance, axes))
        axes = axes * axes.sum(0).sign()  # Fix the arbitrary signs, so that a resumed run matches.
        # Half whitened, so that the first few components do not dominate.
        std = variance.clamp(min=1e-6).sqrt()
        weight = (axes / (std * std.mean()).sqrt()).T
        self.projection = weight[..., None, None].float(), (-weight @ tokens.mean(0)).float()

    def __call__(self, batch: Batch) -> Batch:
        size, depth = batch["rgb"].shape[2:], batch["depth"]
        logits, features, *estimates = self._outputs(batch)
        for estimate in estimates:  # for the frames that have no depth of their own
            has_depth = (depth != 0).flatten(1).any(1).view(-1, 1, 1, 1)
            depth = torch.where(has_depth, depth, resize(estimate.float(), size).half())
        logits = resize(logits, [math.ceil(side / 4) for side in size])
        outputs = {"logits": logits.half(), "depth": depth}
        if self.projection:
            outputs["features"] = F.conv2d(features.float(), *self.projection).half()
        return batch | outputs

    @torch.no_grad()
    def _outputs(self, batch: Batch) -> Sequence[Tensor]:
        """Run at the batch's aspect ratio, and by default at the teacher's own number of pixels."""
        pixels = math.prod(self.settings.teacher_size or self.info.input_size)
        scale = math.sqrt(pixels / math.prod(batch["rgb"].shape[2:]))
        size = [round(side * scale) for side in batch["rgb"].shape[2:]]
        rgb = F.interpolate(batch["rgb"].float(), size, mode="bilinear", antialias=True)
        depth = F.interpolate(batch["depth"].float(), size, mode="nearest-exact")
        return self._run(self.normalise.color(rgb), depth)


def _in_int8(
    graph: TeacherGraph, source: ModelSource
) -> Callable[[Tensor, Tensor], Sequence[Tensor]] | None:
    """The graph through OpenVINO, wherever a `Segmenter` would run this model in int8."""
    if (
        not find_spec("openvino")
        or open_backend(source, ModelOptions(device="cpu")).precision != "int8"
    ):
        return None
    from urnet_ros.runtime.openvino_import import openvino

    quantise(graph, load_ranges(source) or {})
    threads = torch.get_num_threads()
    config = {
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": min(_STREAMS, threads),
        "ENABLE_CPU_PINNING": "NO",
    }

    @cache
    def requests_for(count: int, *size: int) -> list[Any]:
        return [compiled(*size).create_infer_request() for _ in range(count)]

    @cache
    def compiled(*size: int) -> Any:
        example = torch.zeros(1, 3, *size), torch.zeros(1, 1, *size)
        return openvino.compile_model(trace_to_openvino(graph, example), "CPU", config)

    def run(rgb: Tensor, depth: Tensor) -> list[Tensor]:
        requests = requests_for(len(rgb), *rgb.shape[2:])
        for request, *frame in zip(requests, rgb.split(1), depth.split(1), strict=True):
            request.start_async([x.contiguous().numpy() for x in frame])
        for request in requests:
            request.wait()
        outputs = [[x.data for x in request.output_tensors] for request in requests]
        return [torch.cat(list(map(torch.from_numpy, each))) for each in zip(*outputs, strict=True)]

    return run
