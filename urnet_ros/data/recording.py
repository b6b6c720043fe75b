"""A stream of decoded, paired and checked frames, whether from a bag, a folder or a data set."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.camera_options import STAMP_GAP, CameraOptions
from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND, Pairer
from urnet_ros.labels.label_set import UNLABELLED
from urnet_ros.utils.options import option
from urnet_ros.utils.parallel import parallel_map

if TYPE_CHECKING:
    from urnet_ros.data.bags.reader import Bag

logger = logging.getLogger(__name__)

Loader = Callable[[], Frame]


@dataclass(frozen=True)
class ReadOptions(CameraOptions):
    """How to read a recording. What is unset is found from the recording itself."""

    max_stamp_gap: float = option(None, **STAMP_GAP, kind=float)
    color: str = option("", "The colour topic, or subfolder.")
    depth: str = option("", "The depth topic, or subfolder.")
    color_info: str = option("", "The colour camera_info topic.")
    depth_info: str = option("", "The depth camera_info topic.")
    skip_bad_frames: bool = option(False, "Count frames that cannot be labelled, and go on.")
    fps: float = option(30.0, "The rate of images that have no stamps.", limits=(0.001, 1000))
    truth: str = option("", "The topic of ground-truth labels; 'none' ignores it.")
    find_truth: bool = option(False, "Look for a topic of ground-truth labels.")
    truth_classes: str = option("", "A list of the truth's classes, one a line.")
    ignore_id: int = option(UNLABELLED, "The truth's unlabelled id.", limits=(-1, 65535))

    def pairer(self, default_gap: float = CameraOptions.max_stamp_gap) -> Pairer:
        """Make the node's pairer, with longer queues: a recorder may lag on one topic."""
        pairer = Pairer(queue_size=120)
        gap = default_gap if self.max_stamp_gap is None else self.max_stamp_gap
        pairer.configure(gap, self.depth_stamp_offset)
        return pairer


class Recording(ABC):
    """Frames that can be streamed any number of times, in constant memory."""

    expected: int  # the number of frames; in a bag, an upper bound
    calibration: Calibration | None = None  # of the first frame
    alignment = Frame.alignment  # the same
    size: tuple[int, int] = (480, 640)  # the same: height and width
    bag: "Bag | None" = None
    metric = True  # whether depth has a unit
    has_truth = False
    truth_classes: tuple[str, ...] | None = None  # None: the truth holds the model's own ids

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options, self.fps = path, options, options.fps
        self.inputs = [path]  # what no output may replace
        self.skipped = 0
        self.warnings: dict[str, Diagnostic] = {}  # the first of each title, in the last pass

    @abstractmethod
    def loaders(self) -> Iterator[Loader]:
        """Give, for each pair in turn, the call that decodes and checks it."""

    def summary(self) -> dict[str, Any]:
        """Describe the source, and how the last pass over it went."""
        return {
            "skipped": self.skipped,
            "depth_alignment": self.alignment,
            "depth_registered": self.alignment == "registered",
        }

    def frames(self, every: int = 1) -> Iterator[Frame]:
        """Load each pair, or one in `every`, ahead of the consumer."""
        self.skipped, self.warnings, count = 0, {}, 0
        for frame in parallel_map(_attempt, islice(self.loaders(), 0, None, every)):
            if isinstance(frame, ValueError):
                self.skip(frame)
                continue
            if frame.warning and frame.warning.title not in self.warnings:
                self.warnings[frame.warning.title] = frame.warning
                logger.warning("warning: %s, frame %s: %s", self.path, frame.name, frame.warning)
            count += 1
            yield frame
        if not count:
            raise ValueError(f"{self.path}: none of its frames can be read")

    def spread(self, most: int) -> Iterator[Frame]:
        """Load at most this many frames, spread evenly."""
        return self.frames(max(1, math.ceil(self.expected / most)))

    def check_first_frame(self, loaders: Iterable[Loader]) -> None:
        """Fail before a model is loaded if the camera is unfit, and note its calibration."""
        for frame in map(_attempt, islice(loaders, None if self.options.skip_bad_frames else 1)):
            if isinstance(frame, Frame):
                self.calibration, self.alignment = frame.calibration, frame.alignment
                if frame.warning:
                    self.warnings[frame.warning.title] = frame.warning
                self.size = frame.rgb.shape[0], frame.rgb.shape[1]
                return
            error = frame
        raise error

    def require_metres(self, user: str) -> None:
        """Refuse depth that has no unit."""
        if not self.metric:
            raise ValueError(f"the depth of {self.path} has no unit, but {user} needs metres")

    def synthetic_stamp(self, index: int) -> int:
        """Stamp frames that have none at `fps`, from one second on: 0 means 'no time' in ROS."""
        return SECOND + round(index * SECOND / self.fps)

    def skip(self, error: ValueError) -> None:
        """Count a bad frame if the user allows that; otherwise stop."""
        if not self.options.skip_bad_frames:
            raise error
        self.skipped += 1
        logger.warning("skipped %s", error)


def _attempt(load: Loader) -> Frame | ValueError:
    try:
        return load()
    except ValueError as error:
        return error
