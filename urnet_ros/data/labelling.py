"""Label every frame of a recording, and write a bag, images or a video."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from urnet_ros.data.bags.metadata import PORTABLE_VERSION
from urnet_ros.data.image_writers import PICTURES, Labelled, write_pictures, write_video
from urnet_ros.data.recording import Frame, Recording, label_frames
from urnet_ros.data.safe_output import staged
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.outputs import OUTPUTS
from urnet_ros.stream.scene import Scene
from urnet_ros.utils.parallel import with_progress

# A bag stores images raw, so an overlay would be three fifths of its size.
_BAG_OUTPUTS = ("labels", "confidence")
_IMAGE_OUTPUTS = (*_BAG_OUTPUTS, "overlay")


@dataclass(frozen=True)
class Destination:
    """What to write, and where."""

    path: Path
    format: str  # "bag", "images", "video", or "pair" for one frame's images
    chosen: Sequence[str] = ()  # of the node's outputs
    mask_classes: Sequence[str] = ("person",)
    keep_input: bool = False
    overwrite: bool = False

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

    def check(self, recording: Recording) -> None:
        """Refuse what cannot be written from this recording."""
        known = [output.name for output in OUTPUTS] if self.format == "bag" else list(PICTURES)
        if set(self.outputs) - set(known):
            raise ValueError(f"the outputs are {list(self.outputs)}; expected some of {known}")
        needy = [x.name for x in OUTPUTS if x.needs_calibration and x.name in self.outputs]
        if needy and not recording.calibration:
            raise ValueError(f"'{needy[0]}' needs the colour camera's calibration; none was found")
        if self.keep_input and not (self.format == "bag" and recording.bag):
            raise ValueError("--keep-input needs a bag as the input and as the output")
        if self.format == "video" and self.path.suffix.lower() != ".mp4":
            raise ValueError(f"the video is named {self.path.name}; expected a name ending in .mp4")


def default_format(recording: Recording, output: Path) -> str:
    """Give a video for an .mp4, and otherwise the kind of thing that came in."""
    return "video" if output.suffix.lower() == ".mp4" else "bag" if recording.bag else "images"


def label_recording(
    recording: Recording, open_segmenter: Callable[[], Segmenter], to: Destination
) -> dict[str, Any]:
    """Write the outputs, whole or not at all, and say how it went."""
    to.check(recording)
    with staged(to.targets, to.overwrite, recording.inputs) as drafts:
        segmenter = open_segmenter()  # only now, as it takes seconds and the checks do not
        mask_ids = segmenter.label_set.ids(to.mask_classes) if "mask" in to.outputs else ()
        count, start = 0, time.perf_counter()

        def labelled() -> Iterator[tuple[Frame, Scene]]:
            nonlocal count
            results = label_frames(recording.frames(), segmenter)
            for frame, (result,) in with_progress(results, recording.expected, "Labelling"):
                count += 1
                classes, camera = segmenter.label_set, recording.calibration
                yield (
                    frame,
                    Scene(frame.rgb, frame.depth, result, classes, camera, mask_ids=mask_ids),
                )

        if to.format == "bag":
            _write_bag(labelled(), drafts[0], recording, to, segmenter.threshold)
        elif to.format == "video":
            write_video(labelled(), drafts[0], recording.fps)
        else:
            write_pictures(labelled(), to.outputs, drafts)
    rate = count / (time.perf_counter() - start)
    return {"frames": count, "frames_per_second": rate, **recording.summary()}


def _write_bag(
    labelled: Labelled, draft: Path, recording: Recording, to: Destination, threshold: float
) -> None:
    from urnet_ros.data.bags.bag_writers import write_outputs  # only bags need the `bags` extra
    from urnet_ros.data.bags.writer import write_bag

    source = recording.bag
    like_source = source and not source.ros1 and (source.layout.storage, source.layout.version)
    with write_bag(draft, *(like_source or ("sqlite3", PORTABLE_VERSION))) as bag:
        write_outputs(bag, labelled, to.outputs, threshold, source if to.keep_input else None)
