"""Opens what `--data` and `--photos` name."""

from pathlib import Path

from urnet_ros.data.layouts import has_split, open_dataset
from urnet_ros.training.distill.job import TrainingSets, is_job, open_job
from urnet_ros.training.distill.photos import open_photos


def open_training_data(data: Path, photos: Path | None) -> TrainingSets:
    """A data set with its photographs, or a job that `urnet pack` wrote."""
    if is_job(data):
        if photos:
            raise ValueError(f"{data} is a packed job, with its own photographs; drop --photos")
        return open_job(data)
    labelled = open_dataset(data, "train")
    return TrainingSets(
        labelled,
        open_photos(photos, labelled.label_set) if photos else None,
        open_dataset(data, "val") if has_split(data, "val") else None,
    )
