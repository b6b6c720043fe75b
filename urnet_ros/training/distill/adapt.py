"""Tunes a model to one building, by distilling from a teacher on an unlabelled recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from urnet_ros.camera.frame import Frame
from urnet_ros.data.dataset import Dataset, own_data
from urnet_ros.data.output_marks import CALIBRATION
from urnet_ros.data.recording import Recording
from urnet_ros.data.safe_output import check_free, safe_output
from urnet_ros.evaluation.evaluate import agreement
from urnet_ros.evaluation.int8_calibration import find_ranges
from urnet_ros.evaluation.metrics import Confusion
from urnet_ros.runtime import weights
from urnet_ros.runtime.int8_ranges import load_ranges, ranges_path, save_ranges
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.training.distill.photos import unlabelled
from urnet_ros.training.held_out import split
from urnet_ros.training.loop import train
from urnet_ros.training.recipe import Recipe
from urnet_ros.training.unfinished_run import remove_unfinished, unfinished_folder
from urnet_ros.utils.parallel import with_progress


@dataclass(frozen=True)
class Adaptation:
    """Agreement with the teacher on frames that training never saw."""

    trained: int
    held_out: int
    before: Confusion
    after: Confusion
    int8_note: str  # what became of the start's calibration, if it had one


def adapt(
    recording: Recording,
    recipe: Recipe,
    output: Path,
    most_frames: int,
    overwrite: bool = False,
    threads: int = 0,
) -> Adaptation:
    """Tune the recipe's `init` on frames spread evenly over the recording, and write it.

    If it agrees less with the teacher than its start did, nothing is written.
    """
    if not (recipe.init and recipe.distill):
        raise ValueError("adapting needs a recipe with `init` and `distill`")
    start, teacher = weights.locate(recipe.init), recipe.distill.teacher
    check_free(output, "weights", overwrite, recording.inputs)
    ranges, start_ranges = (ranges_path(ModelSource(x)) for x in (output, start))
    check_free(ranges, CALIBRATION, overwrite, [start_ranges])
    folder = unfinished_folder(output, recording.inputs)

    info = weights.read_info(start)
    recipe = recipe.model_copy(
        update={key: getattr(info, key) for key in ("architecture", "options", "input_size")}
    )
    training, held_out = split(list(recording.spread(most_frames)))
    samples = {str(i): unlabelled(f.name, f.rgb, f.depth) for i, f in enumerate(training)}
    frames = Dataset(
        info.label_set,
        list(samples),
        samples.__getitem__,
        task="unlabelled",
        sources=own_data(recording.path),
    )
    tuned = train(recipe, folder, None, frames)

    reference = Segmenter(teacher, threads=threads)
    before, after = (
        agreement(
            with_progress(held_out, len(held_out), "Comparing"),
            Segmenter(model, precision="float32", threads=threads),  # only the start has int8 yet
            reference,
        )
        for model in (start, tuned)
    )
    if after.pixel_accuracy < before.pixel_accuracy or after.miou < before.miou:
        remove_unfinished(folder)
        raise ValueError(
            f"{output} was not written: the tuned model is worse than its start. On the last "
            f"{len(held_out)} frames, agreement with {teacher} went from "
            f"{before.pixel_accuracy:.1f}% to {after.pixel_accuracy:.1f}% of pixels, and from "
            f"{before.miou:.1f} to {after.miou:.1f} mIoU. Try more --frames or --set minutes=N, "
            "or a recording that passes each place twice"
        )
    net, tuned_info = weights.load(tuned)
    with (
        safe_output([ranges], CALIBRATION, overwrite) as (ranges_file,),
        safe_output([output], "weights", overwrite) as (weights_file,),
    ):
        guide = weights.read_attachments(start, weights.GUIDE)
        weights.save(weights_file, net, replace(tuned_info, guides=info.guides), guide)
        is_calibrated = load_ranges(ModelSource(start))
        note = _calibrate(weights_file, ranges_file, training, threads) if is_calibrated else ""
    remove_unfinished(folder)
    return Adaptation(len(training), len(held_out), before, after, note)


def _calibrate(model: Path, target: Path, frames: Sequence[Frame], threads: int) -> str:
    source = ModelSource(model)
    try:
        ranges, kept = find_ranges(source, frames, threads)
    except (ValueError, RuntimeError) as error:  # The engine's failure must not cost the model.
        return f"warning: unlike its start, it will not run in int8, so it is slower: {error}"
    save_ranges(source, ranges, target)
    return f"Wrote {target.name} beside it: int8 keeps {kept:.1%} of float32's labels."
