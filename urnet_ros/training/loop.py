"""The one training loop: supervised, distillation and pretraining differ only in their batches."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from accelerate.utils import broadcast

from urnet_ros.data.dataset import Dataset
from urnet_ros.evaluation.metrics import Confusion
from urnet_ros.runtime import weights
from urnet_ros.training import acceleration
from urnet_ros.training.checkpoint import TrainState, read_checkpoint, resumed_recipe
from urnet_ros.training.initialisation import class_weights, freeze, init_model
from urnet_ros.training.loading.batch_loader import BatchLoader
from urnet_ros.training.loading.file_samples import Batch, FileSamples, digest, fingerprint
from urnet_ros.training.losses import Objective
from urnet_ros.training.monitor import Monitor, score
from urnet_ros.training.optimizer import ModelEma, learning_rate, make_optimizer
from urnet_ros.training.provenance import data_sources
from urnet_ros.training.recipe import Recipe
from urnet_ros.utils.allocator import reuse_buffers
from urnet_ros.utils.atomic import atomic_write

CHECKPOINT, LATEST, MODEL = "checkpoint.pt", "latest.safetensors", "model.safetensors"
CACHE = "cache"
_SCORED_TRAINING_FRAMES = 100  # where there is no validation set
_REPORT_SECONDS = 2.0  # Reading a loss syncs with the GPU, so it is not done at every step.
_MAX_GRADIENT_NORM = 5.0

log = logging.getLogger(__name__)


def train(
    recipe: Recipe,
    output: Path,
    labelled: Dataset | None,
    unlabelled: Dataset | None = None,
    validation: Dataset | None = None,
    say: Callable[[str], None] = log.info,
) -> Path:
    """Train in the folder `output`, resuming any run there, and return the weights file.

    `say` gets the final score, if there are labels to score on.
    """
    for path in (output / MODEL, output / LATEST):
        if path.exists() and not (output / CHECKPOINT).exists():
            raise FileExistsError(f"{path} exists; choose a new folder")
    reuse_buffers()
    try:
        Trainer(recipe, output, labelled, unlabelled, validation).fit(say)
    except torch.cuda.OutOfMemoryError as error:
        smaller = f"--set batch_size={recipe.batch_size // 2}, or more accumulation_steps"
        raise ValueError(f"the GPU ran out of memory; try {smaller}") from error
    return output / MODEL


class Trainer:
    """The training loop of one process."""

    def __init__(
        self,
        recipe: Recipe,
        output: Path,
        labelled: Dataset | None,
        unlabelled: Dataset | None,
        validation: Dataset | None,
    ) -> None:
        if not (first := labelled or unlabelled):
            raise ValueError("there are no images to train on")
        self.recipe, self.output = recipe, output
        self.accelerator = accelerator = acceleration.make_accelerator(recipe)
        counts = labelled.check() if labelled else np.ones(len(first.label_set.names))
        if validation:
            validation.check()
        data = digest(counts.tolist(), *map(fingerprint, filter(None, (labelled, unlabelled))))
        checkpoint = read_checkpoint(output / CHECKPOINT, recipe, data, accelerator.device)
        if checkpoint:
            self.recipe = recipe = resumed_recipe(checkpoint, recipe)
        torch.manual_seed(recipe.seed)
        net, info = init_model(recipe, first, checkpoint and checkpoint["options"])
        self.info = replace(info, sources=info.sources | data_sources(recipe, labelled, unlabelled))
        self.loader = BatchLoader(
            recipe, net, self.info, (labelled, unlabelled), accelerator, output / CACHE / data
        )

        example = _part(next(self.loader.batches(0)), 0, recipe.accumulation_steps)
        objective = Objective(
            net, recipe, class_weights(counts, recipe.loss.class_balance), example
        )
        objective.to(accelerator.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        freeze(net, recipe.frozen)
        ema = ModelEma(net, recipe.ema, recipe.keep_init)
        # Without a validation set, some of the training frames show whether anything was learnt.
        shown = validation or replace(
            first, names=first.names[:: math.ceil(len(first) / _SCORED_TRAINING_FRAMES)]
        )
        samples = FileSamples(shown, recipe.input_size, self.loader.normalise, accelerator.device)
        self.has_labels = bool(validation or labelled)
        self.start_score = None
        if recipe.init and self.has_labels and accelerator.is_main_process:
            self.start_score = score(ema.export(), samples)
        if accelerator.num_processes > 1:
            acceleration.convert_sync_batchnorm(objective)
        if recipe.compile:
            acceleration.compile_objective(objective, example, accelerator)
        optimizer = make_optimizer(objective, recipe.optimizer)
        self.state = TrainState(objective, optimizer, ema, accelerator, data, info.options)
        if checkpoint:
            self.state.restore(checkpoint)
            log.info("Resuming at step %d", self.state.step)
        self.model, self.optimizer = accelerator.prepare(objective, optimizer)
        self.trainable = [x for x in objective.parameters() if x.requires_grad]

        self.monitor = None
        if accelerator.is_main_process:
            self.monitor = Monitor(output, self.info.label_set, samples, scored=bool(validation))

    def fit(self, say: Callable[[str], None]) -> None:
        """Run the remaining steps, write the model, and `say` its score."""
        final = None
        try:
            self._run_steps()
            if self.monitor:
                self.monitor.report(self.state.step, 1.0, {})
                final = self._save()
                if self.has_labels:
                    final = final or score(self.state.ema.export(), self.monitor.files)
                if (self.output / MODEL).exists():  # The run had finished before.
                    (self.output / LATEST).unlink()
                else:
                    (self.output / LATEST).replace(self.output / MODEL)
        finally:
            if self.monitor:
                self.monitor.close()
        if self.monitor and final:
            say(self._verdict(final, self.monitor))
        self.accelerator.wait_for_everyone()

    def _verdict(self, final: Confusion, monitor: Monitor) -> str:
        frames = (
            "validation frames" if monitor.scored else "training frames (there is no val split)"
        )
        text = (
            f"On {len(monitor.files)} {frames}: "
            f"mIoU {final.miou:.1f}, accuracy {final.pixel_accuracy:.1f}%"
        )
        if start := self.start_score:
            text += f"; at the start {start.miou:.1f} and {start.pixel_accuracy:.1f}%"
            if final.miou < start.miou:
                text += (
                    f"\nwarning: the model is worse than its init, {self.recipe.init}. "
                    "Try a lower optimizer.learning_rate, a longer run, or keep_init=0.5"
                )
        return text

    def _run_steps(self) -> None:
        state = self.state
        reported, saved = (state.step, state.seconds), state.seconds
        start = time.monotonic() - state.seconds
        batches = self.loader.batches(state.step)
        while (progress := self._progress()) < 1:
            lr = learning_rate(self.recipe.optimizer, progress)
            losses = self._step(next(batches), lr)
            state.step, state.seconds = state.step + 1, time.monotonic() - start
            if self.monitor and state.seconds - reported[1] > _REPORT_SECONDS:
                values = {name: loss.item() for name, loss in losses.items()}
                if not math.isfinite(sum(values.values())):
                    raise ValueError(f"the loss is {values}; try a lower optimizer.learning_rate")
                speed = (state.step - reported[0]) / (state.seconds - reported[1])
                values |= {"rate": lr, "images/s": speed * self.recipe.batch_size}
                self.monitor.report(state.step, progress, values)
                reported = state.step, state.seconds
            if self.monitor and state.seconds - saved >= 60 * self.recipe.save_minutes:
                self._save()
                saved = time.monotonic() - start

    def _step(self, batch: Batch, lr: float) -> Batch:
        torch.manual_seed(hash((self.recipe.seed, self.state.step, self.accelerator.process_index)))
        for group in self.optimizer.param_groups:
            group["lr"] = lr
        losses = self._accumulate_gradients(batch)
        self.accelerator.clip_grad_norm_(self.trainable, _MAX_GRADIENT_NORM)
        with self.accelerator.autocast():  # for Muon's matrix products
            self.optimizer.step()
        self.optimizer.zero_grad()
        self.state.ema.update(self.state.step)
        return losses

    def _accumulate_gradients(self, batch: Batch) -> Batch:
        parts = self.recipe.accumulation_steps
        total: Batch = {}
        for index in range(parts):
            with self.accelerator.no_sync(self.model) if index < parts - 1 else nullcontext():
                losses = self.model(_part(batch, index, parts))
                self.accelerator.backward(sum(losses.values()) / parts)
            for name, loss in losses.items():
                total[name] = total.get(name, 0) + loss.detach() / parts
        return total

    def _progress(self) -> float:
        """The fraction of the run that is done; with `minutes`, by rank 0's clock."""
        recipe, state = self.recipe, self.state
        if not recipe.minutes:
            steps = recipe.steps or math.ceil((recipe.epochs or 0) * self.loader.steps_per_epoch)
            return state.step / steps
        progress = state.seconds / (60 * recipe.minutes)
        if self.accelerator.num_processes == 1:
            return progress
        return float(broadcast(torch.tensor(progress, device=self.accelerator.device)))

    def _save(self) -> Confusion | None:
        assert self.monitor
        net = self.state.ema.export()
        with atomic_write([self.output / LATEST]) as (latest,):  # never without its checkpoint
            weights.save(latest, net, self.info)  # raises on NaN
            self.state.save(self.output / CHECKPOINT)
        return self.monitor.validate(self.state.step, net)


def _part(batch: Batch, index: int, parts: int) -> Batch:
    """Every nth sample, so that all parts mix labelled samples and photographs alike."""
    return {key: x[index::parts] for key, x in batch.items()}
