"""Training logs: a progress bar, TensorBoard curves, and overlays."""

import logging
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
from urnet_ros.training.loading.file_samples import FileSamples, ordered_indices

_OVERLAYS = 4

log = logging.getLogger(__name__)


class Monitor:
    """Logs a run. Its validation score is approximate; `urnet eval` gives the exact one."""

    def __init__(self, folder: Path, label_set: LabelSet, files: FileSamples, scored: bool) -> None:
        self.label_set, self.files, self.scored = label_set, files, scored
        self.writer = SummaryWriter(str(folder))
        self.bar = Progress(*Progress.get_default_columns(), TextColumn("{task.fields[note]}"))
        self.task = self.bar.add_task("Training", total=1, note="")
        self.bar.start()

    def close(self) -> None:
        self.bar.stop()
        self.writer.close()

    def report(self, step: int, progress: float, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.writer.add_scalar(f"train/{name}", value, step)
        note = "".join(f", {name} {value:.4g}" for name, value in values.items())
        self.bar.update(self.task, completed=progress, note=f"step {step}{note}")

    @torch.no_grad()
    def validate(self, step: int, net: Network) -> None:
        """Log overlays of the first samples, and score all samples if they are a validation set."""
        confusion, files = Confusion(len(self.label_set.names)), self.files
        order = ordered_indices(len(files) if self.scored else min(len(files), _OVERLAYS))
        overlays: list[np.ndarray] = []
        for batch in files.batches(order):
            logits = net(files.normalise.color(batch["rgb"].float()), batch["depth"].float())
            shape = batch.get("labels", batch["rgb"]).shape[2:]
            labels = np.stack([resize(x[None], shape)[0].argmax(0).cpu().numpy() for x in logits])
            if self.scored:
                confusion.add(batch["labels"][:, 0].int().cpu().numpy() - 1, labels)
            if len(overlays) < _OVERLAYS and files.dataset.task != "classification":
                overlays += map(self._overlay, batch["rgb"][:_OVERLAYS], labels)
        if overlays:
            self.writer.add_images("overlays", np.stack(overlays), step, dataformats="NHWC")
        if self.scored:
            self.writer.add_scalar("val/miou", confusion.miou, step)
            self.writer.add_scalar("val/accuracy", confusion.pixel_accuracy, step)
            log.info(
                "Step %d: mIoU %.1f, accuracy %.1f", step, confusion.miou, confusion.pixel_accuracy
            )
        self.writer.flush()

    def _overlay(self, rgb: torch.Tensor, labels: np.ndarray) -> np.ndarray:
        image = rgb.movedim(0, -1).contiguous().cpu().numpy()
        return blend(image, colorize(labels.astype(np.uint8), self.label_set))
