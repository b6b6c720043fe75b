"""Label every frame of a recording, and write a bag, images or a video."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from urnet_ros.camera.check import BAD_CALIBRATION
from urnet_ros.data.bags.metadata import METADATA, PORTABLE_VERSION
from urnet_ros.data.file_matching import find_folder
from urnet_ros.data.image_writers import write_images, write_video
from urnet_ros.data.output_marks import BAG, has_mark
from urnet_ros.data.recording import Recording
from urnet_ros.data.safe_output import safe_output
from urnet_ros.labels.label_set import DEFAULT_MASK_CLASSES
from urnet_ros.stream.camera_stream import CameraStream
from urnet_ros.stream.outputs import OUTPUTS
from urnet_ros.stream.scene import Scene
from urnet_ros.utils.parallel import with_progress

# A bag stores images raw, so an overlay would be three fifths of its size.
_BAG_OUTPUTS = ("labels", "confidence")
_IMAGE_OUTPUTS = (*_BAG_OUTPUTS, "overlay")
_KINDS = {"bag": BAG, "video": "a video", "images": "labelled images", "pair": "labelled images"}


@dataclass(frozen=True)
class Destination:
    """What to write, and where."""

    path: Path
    format: str  # "bag", "images", "video", or "pair" for one frame's images
    chosen: Sequence[str] = ()  # of the node's outputs
    mask_classes: Sequence[str] = DEFAULT_MASK_CLASSES
    keep_input: bool = False
    overwrite: bool = False
    storage: str = ""  # of a bag; by default the input's

    @property
    def outputs(self) -> Sequence[str]:
        """The chosen outputs, or the usual ones."""
        return self.chosen or (_BAG_OUTPUTS if self.format == "bag" else _IMAGE_OUTPUTS)

    @property
    def targets(self) -> list[Path]:
        """The files and folders that will appear."""
        if self.format in ("bag", "video"):
            return [self.path]
        suffix = ".png" if self.format == "pair" else ""
        return [self.path / f"{output}{suffix}" for output in self.outputs]

    @property
    def leftovers(self) -> list[Path]:
        """The images of an earlier run in the same folder, where this run writes no such ones."""
        if self.format in ("bag", "video"):
            return []
        paths = (self.path / f"{x.name}{suffix}" for x in OUTPUTS for suffix in ("", ".png"))
        earlier = (x for x in paths if x.exists() and has_mark(x) and not x.is_symlink())
        return [path for path in earlier if path not in self.targets]

    def check(self, recording: Recording) -> None:
        """Refuse what cannot be written from this recording."""
        known = [x.name for x in OUTPUTS if x.pixels or self.format == "bag"]
        if set(self.outputs) - set(known):
            hint = "" if self.format == "bag" else ". Clouds and other messages need --format bag"
            raise ValueError(
                f"the outputs are {list(self.outputs)}; expected some of {known}{hint}"
            )
        if self.format == "video" and set(self.chosen or ()) - {"overlay"}:
            raise ValueError("a video shows the overlay; other --outputs need images or a bag")
        uncalibrated = [x.name for x in OUTPUTS if x.needs_calibration and x.name in self.outputs]
        if uncalibrated and not recording.calibration:
            why = recording.warnings.get(BAD_CALIBRATION, "none was found")
            raise ValueError(f"'{uncalibrated[0]}' needs the colour camera's calibration; {why}")
        if self.storage and self.format != "bag":
            raise ValueError("--storage needs a bag as the output")
        if self.keep_input and not (self.format == "bag" and recording.bag):
            raise ValueError("--keep-input needs a bag as the input and as the output")
        if self.format == "video" and self.path.suffix.lower() != ".mp4":
            raise ValueError(f"the video is named {self.path.name}; expected a name ending in .mp4")
        if self.format == "images" and _is_recording(self.path):
            raise FileExistsError(
                f"{self.path} is a recording or a data set, and the labels would be read as part "
                "of it; choose another output"
            )


def _is_recording(folder: Path) -> bool:
    has_images = all(find_folder(folder, kind) for kind in ("color", "depth"))
    return has_images or (folder / METADATA).is_file()


def default_format(recording: Recording, output: Path) -> str:
    """Give a video for an .mp4, and otherwise the kind of thing that came in."""
    return "video" if output.suffix.lower() == ".mp4" else "bag" if recording.bag else "images"


def label_recording(
    recording: Recording, open_stream: Callable[[], CameraStream], to: Destination
) -> dict[str, Any]:
    """Write the outputs, whole or not at all, and say how it went."""
    to.check(recording)
    replaced = [*to.targets, *to.leftovers]
    with safe_output(replaced, _KINDS[to.format], to.overwrite, recording.inputs) as temporaries:
        stream = open_stream()  # only now, as it takes seconds and the checks do not
        if "mask" in to.outputs:
            stream.mask_ids = stream.label_set.ids(to.mask_classes)
        if to.format != "pair":
            stream.warm_up(recording.size)
        count, start = 0, time.perf_counter()

        def scenes() -> Iterator[Scene]:
            nonlocal count
            labelled = stream.label(recording.frames())
            for scene in with_progress(labelled, recording.expected, "Labelling"):
                count += 1
                yield scene

        if to.format == "bag":
            _write_bag(scenes(), temporaries[0], recording, to, stream.threshold)
        elif to.format == "video":
            write_video(scenes(), temporaries[0], recording.fps)
        else:
            write_images(scenes(), to.outputs, temporaries[: len(to.outputs)])
    rate = count / (time.perf_counter() - start)
    return {
        "model": stream.description,
        "frames": count,
        "frames_per_second": rate,
        **recording.summary(),
    }


def _write_bag(
    scenes: Iterator[Scene], path: Path, recording: Recording, to: Destination, threshold: float
) -> None:
    from urnet_ros.data.bags.bag_writers import write_outputs  # only bags need the `bags` extra
    from urnet_ros.data.bags.writer import write_bag

    source = recording.bag
    like_source = source and not source.ros1 and (source.metadata.storage, source.metadata.version)
    storage, version = like_source or ("sqlite3", PORTABLE_VERSION)
    with write_bag(path, to.storage or storage, version) as bag:
        write_outputs(bag, scenes, to.outputs, threshold, source if to.keep_input else None)
