"""Training logs: a progress bar, TensorBoard curves, and overlays."""

import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress, TextColumn
from torch.utils.tensorboard import SummaryWriter

from urnet_ros.evaluation.metrics import Confusion
from urnet_ros.labels.drawing import blend, colorize
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.nets import Network
from urnet_ros.nets.layers import resize
from urnet_ros.training.loading.file_samples import Batch, FileSamples, ordered_indices
from urnet_ros.utils.parallel import LOG_SECONDS, log_progress

_OVERLAYS = 4

log = logging.getLogger(__name__)


def score(net: Network, files: FileSamples) -> Confusion:
    """Score at the input's size, which is approximate; `urnet eval` gives the exact figures."""
    confusion = Confusion(len(files.dataset.label_set.names))
    frames = (
        frame
        for batch, labels in _labelled(net, files, len(files))
        for frame in zip(batch["labels"][:, 0].int().cpu().numpy() - 1, labels, strict=True)
    )
    for truth, predicted in log_progress(frames, len(files), "Scoring"):
        confusion.add(truth, predicted)
    return confusion


@torch.no_grad()
def _labelled(net: Network, files: FileSamples, count: int) -> Iterator[tuple[Batch, np.ndarray]]:
    order = ordered_indices(count)
    for batch in files.batches(order):
        logits = net(files.normalise.color(batch["rgb"].float()), batch["depth"].float())
        shape = batch.get("labels", batch["rgb"]).shape[2:]
        yield batch, np.stack([resize(x[None], shape)[0].argmax(0).cpu().numpy() for x in logits])


class Monitor:
    """Logs a run. `scored` says that the files are a validation set."""

    def __init__(self, folder: Path, label_set: LabelSet, files: FileSamples, scored: bool) -> None:
        self.label_set, self.files, self.scored = label_set, files, scored
        self.writer = SummaryWriter(str(folder))
        self.bar = Progress(*Progress.get_default_columns(), TextColumn("{task.fields[note]}"))
        self.task = self.bar.add_task("Training", total=1, note="")
        self.bar.start()
        self._logged = -math.inf

    def close(self) -> None:
        self.bar.stop()
        self.writer.close()

    def report(self, step: int, progress: float, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.writer.add_scalar(f"train/{name}", value, step)
        note = "".join(f", {name} {value:.4g}" for name, value in values.items())
        self.bar.update(self.task, completed=progress, note=f"step {step}{note}")
        if not self.bar.console.is_terminal and time.monotonic() - self._logged >= LOG_SECONDS:
            log.info("Training: %.0f%%, step %d%s", 100 * progress, step, note)
            self._logged = time.monotonic()

    def validate(self, step: int, net: Network) -> Confusion | None:
        """Log overlays of the first samples, and score all samples if they are a validation set."""
        overlays: list[np.ndarray] = []
        if self.files.dataset.task != "classification":
            for batch, labels in _labelled(net, self.files, min(len(self.files), _OVERLAYS)):
                overlays += map(self._overlay, batch["rgb"], labels)
            self.writer.add_images("overlays", np.stack(overlays), step, dataformats="NHWC")
        confusion = score(net, self.files) if self.scored else None
        if confusion:
            self.writer.add_scalar("val/miou", confusion.miou, step)
            self.writer.add_scalar("val/accuracy", confusion.pixel_accuracy, step)
            log.info(
                "Step %d: mIoU %.1f, accuracy %.1f", step, confusion.miou, confusion.pixel_accuracy
            )
        self.writer.flush()
        return confusion

    def _overlay(self, rgb: torch.Tensor, labels: np.ndarray) -> np.ndarray:
        image = rgb.movedim(0, -1).contiguous().cpu().numpy()
        return blend(image, colorize(labels.astype(np.uint8), self.label_set))
