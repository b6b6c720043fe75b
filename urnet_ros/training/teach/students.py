"""Trains URNet and its guide on labelled frames, and joins them into one file."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from urnet_ros.backbones import BACKBONES
from urnet_ros.camera.frame import Frame
from urnet_ros.data.dataset import Dataset
from urnet_ros.evaluation.int8_calibration import find_ranges
from urnet_ros.runtime import weights
from urnet_ros.runtime.int8_ranges import Ranges, as_attachment, load_ranges
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.training.loading.file_samples import digest
from urnet_ros.training.loop import CACHE, train
from urnet_ros.training.recipe import Recipe, load_recipe

GUIDE_PREFIX = "guide."  # of a setting for the guide's recipe
RUNS = "*/*"  # the folders of the runs, below the one that `train` is given
_URNET_STEP = 32

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Students:
    """The recipes of a model, and of its guide if it is to have one."""

    model: Recipe
    guide: Recipe | None

    @classmethod
    def planned(cls, start: str | None, added: int, settings: Sequence[str]) -> "Students":
        """Add classes to `start` and to its guide; or, with no start, learn from scratch."""
        for_guide = [x.removeprefix(GUIDE_PREFIX) for x in settings if x.startswith(GUIDE_PREFIX)]
        own = [x for x in settings if not x.startswith(GUIDE_PREFIX)]
        for_guide += [x for x in own if x.startswith("precision=")]  # A process has only one.
        if not start:
            return cls(
                load_recipe("teach/scratch", own), load_recipe("teach/scratch-guide", for_guide)
            )
        guide = weights.guide_of(start, "cpu")
        return cls(_adding(start, added, own), _adding(guide, added, for_guide) if guide else None)

    def train(self, dataset: Dataset, frames: Sequence[Frame], folder: Path, output: Path) -> None:
        """Write one file with both networks and their calibrations. `frames` serve to calibrate."""
        guide = b""
        folder /= digest(self.model, self.guide and self.guide.model_dump(exclude={"init"}))
        if recipe := self.guide:
            log.info("Training the guide")
            if recipe.init:  # An attached guide has another path in each process.
                start = folder / CACHE / f"start{weights.SUFFIX}"
                _finish(recipe, weights.locate(recipe.init), frames, start)
                recipe = recipe.model_copy(update={"init": str(start)})
            _finish(recipe, train(recipe, folder / "guide", dataset, say=log.debug), frames, output)
            guide = output.read_bytes()
        log.info("Training %s", self.model.architecture)
        trained = train(self.model, folder / "model", dataset, say=log.debug)
        _finish(self.model, trained, frames, output, guide)


def _adding(start: str, added: int, settings: Sequence[str]) -> Recipe:
    """A recipe that trains a new head, and leaves all else of `start` as it is."""
    info = weights.read_info(start)
    earlier = info.options.get("added_classes", [])
    return load_recipe(
        "teach/add-to-guide" if info.architecture in BACKBONES else "teach/add",
        settings,
        init=start,
        architecture=info.architecture,
        input_size=info.input_size,
        options=info.options | {"added_classes": [*earlier, added]},
        frozen=["encoder", "decoder", *(f"added.{i}" for i in range(len(earlier)))],
    )


def _finish(
    recipe: Recipe, trained: Path, frames: Sequence[Frame], output: Path, guide: bytes = b""
) -> None:
    net, info = weights.load(trained)
    attachments = as_attachment(_ranges(recipe, trained, frames))
    if not recipe.init:
        info = replace(info, input_step=info.input_step or _URNET_STEP)
    if guide:
        guides = dict.fromkeys(("cpu", "gpu"), weights.ATTACHED_GUIDE)
        sources = info.sources | weights.read_info(output).sources
        info = replace(info, guides=guides, sources=sources)
        attachments[weights.GUIDE] = guide
    weights.save(output, net, info, attachments)


def _ranges(recipe: Recipe, trained: Path, frames: Sequence[Frame]) -> Ranges | None:
    """Frozen layers keep the ranges of their start, which hold beyond this recording."""
    if recipe.init:
        return load_ranges(ModelSource(weights.locate(recipe.init)))
    try:
        return find_ranges(ModelSource(trained), frames, torch.get_num_threads())[0]
    except (ValueError, RuntimeError) as error:  # The engine's failure must not cost the model.
        log.warning(
            "warning: %s will not run in int8, so it is slower: %s", recipe.architecture, error
        )
        return None
