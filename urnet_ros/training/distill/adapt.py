"""Tunes a model to one building, by distilling from a teacher on an unlabelled recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from urnet_ros.camera.frame import Frame
from urnet_ros.data.dataset import Dataset
from urnet_ros.data.recording import Recording
from urnet_ros.evaluation.evaluate import agreement
from urnet_ros.evaluation.metrics import Confusion
from urnet_ros.runtime import weights
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.training.distill.photos import unlabelled
from urnet_ros.training.loop import train
from urnet_ros.training.recipe import Recipe
from urnet_ros.utils.parallel import with_progress

_FEWEST = 10
_HELD_OUT, _GAP = 0.2, 0.05  # shares of the recording; neighbouring frames are near copies


@dataclass(frozen=True)
class Adaptation:
    """The tuned weights, and agreement with the teacher on frames that training never saw."""

    weights: Path
    trained: int
    held_out: int
    before: Confusion
    after: Confusion


def adapt(recording: Recording, recipe: Recipe, folder: Path, most_frames: int) -> Adaptation:
    """Tune the recipe's `init` in `folder`, on frames spread evenly over the recording."""
    if not (recipe.init and recipe.distill):
        raise ValueError("adapting needs a recipe with `init` and `distill`")
    start, teacher = recipe.init, recipe.distill.teacher
    info = weights.read_info(start)
    recipe = recipe.model_copy(
        update={key: getattr(info, key) for key in ("architecture", "options", "input_size")}
    )
    every = max(1, math.ceil(recording.expected / most_frames))
    training, held_out = split(list(recording.frames(every)))
    samples = {str(i): unlabelled(f.name, f.rgb, f.depth) for i, f in enumerate(training)}
    frames = Dataset(info.label_set, list(samples), samples.__getitem__, task="unlabelled")
    tuned = train(recipe, folder, None, frames)
    reference = Segmenter(teacher)
    before, after = (
        agreement(with_progress(held_out, len(held_out), "Comparing"), Segmenter(model), reference)
        for model in (start, tuned)
    )
    return Adaptation(tuned, len(training), len(held_out), before, after)


def split(frames: Sequence[Frame]) -> tuple[Sequence[Frame], Sequence[Frame]]:
    """Train on the start; after a gap, keep the end for scoring."""
    count = len(frames)
    if count < _FEWEST:
        raise ValueError(f"the recording gave {count} frames; adapting needs {_FEWEST} or more")
    end = count - round(_HELD_OUT * count)
    return frames[: end - math.ceil(_GAP * count)], frames[end:]
