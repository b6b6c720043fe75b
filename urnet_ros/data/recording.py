"""A stream of decoded, paired and aligned frames, whether from a bag, a folder or a data set."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.depth import has_reading, unit_warning
from urnet_ros.camera.pairing import MAX_GAP, SECOND, Pairer
from urnet_ros.labels.label_set import UNLABELLED, Segmentation
from urnet_ros.utils.parallel import batches, parallel_map, prefetch

if TYPE_CHECKING:
    from urnet_ros.data.bags.reader import Bag

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Frame:
    """Colour with depth of the same size and view. Times are nanoseconds; arrays are read-only."""

    name: str
    rgb: np.ndarray
    depth: np.ndarray
    stamp: int = 0
    recorded: int = 0  # when the bag received it
    frame_id: str = "camera_color_optical_frame"
    truth: np.ndarray | None = None  # class ids from 0, and 255 for unlabelled


@dataclass(frozen=True)
class ReadOptions:
    """How to read a recording. What is unset is found from the recording itself."""

    color: str | None = None  # a topic, or a subfolder
    depth: str | None = None
    color_info: str | None = None
    depth_info: str | None = None
    truth: str | None = None
    find_truth: bool = False
    truth_classes: Path | None = None
    ignore_id: int = UNLABELLED
    depth_scale: float | None = None  # metres per unit
    max_stamp_gap: float | None = None  # seconds
    depth_stamp_offset: float = 0.0
    skip_bad_frames: bool = False
    fps: float = 30.0  # of frames that have no stamps

    def pairer(self, default_gap: float = MAX_GAP / SECOND) -> Pairer:
        """Make the node's pairer, with longer queues: a recorder may lag on one topic."""
        gap = default_gap if self.max_stamp_gap is None else self.max_stamp_gap
        if not (0 <= gap <= 3600 and abs(self.depth_stamp_offset) < 2**31):
            raise ValueError("the stamp gap and offset are in seconds, and the gap is from 0 up")
        return Pairer(round(gap * SECOND), round(self.depth_stamp_offset * SECOND), queue_size=120)


class Labeller(Protocol):
    """What labels frames: a Segmenter, or an ensemble over one."""

    batch_size: int

    def batch(self, rgbs: Any, depths: Any) -> list[Segmentation]: ...


class Recording(ABC):
    """Frames that can be streamed any number of times, in flat memory."""

    expected: int  # the number of frames; in a bag, an upper bound
    calibration: Calibration | None = None
    bag: "Bag | None" = None
    metric = True  # whether depth has a unit
    has_truth = False
    truth_classes: tuple[str, ...] | None = None  # None: the truth holds the model's own ids

    def __init__(self, path: Path, reading: ReadOptions) -> None:
        if not 0.001 <= reading.fps <= 1000:
            raise ValueError(f"fps is {reading.fps:g}; expected 0.001 to 1000")
        self.path, self.reading, self.fps = path, reading, reading.fps
        self.inputs = [path]  # what no output may replace
        self.skipped = 0

    @abstractmethod
    def loaders(self) -> Iterator[Callable[[], Frame]]:
        """Give, for each pair in turn, the call that decodes it."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Describe the source, and how pairing went in the last pass over it."""

    def frames(self, every: int = 1) -> Iterator[Frame]:
        """Decode each pair, or one in `every`, ahead of the consumer."""
        self.skipped, count, unit_known = 0, 0, bool(self.reading.depth_scale)
        for frame in parallel_map(_attempt, islice(self.loaders(), 0, None, every)):
            if isinstance(frame, ValueError):
                self.skip(frame)
                continue
            if not unit_known:
                if doubt := unit_warning(frame.depth):
                    raise ValueError(f"{self.path}: {doubt}. If so, pass --depth-scale 0.001")
                unit_known = has_reading(frame.depth).mean() > 0.1  # A camera may start blind.
            count += 1
            yield frame
        if not count:
            raise ValueError(f"{self.path}: none of its frames can be read")

    def require_metres(self, user: str) -> None:
        """Refuse depth that has lost its unit."""
        if not self.metric:
            raise ValueError(f"the depth of {self.path} has no unit, but {user} needs metres")

    def made_up_stamp(self, index: int) -> int:
        """Stamp frames that have none at `fps`, from one second on: 0 means 'no time' in ROS."""
        return SECOND + round(index * SECOND / self.fps)

    def skip(self, error: ValueError) -> None:
        """Count a bad frame if the user allows that; otherwise stop."""
        if not self.reading.skip_bad_frames:
            raise error
        self.skipped += 1
        logger.warning("skipped %s", error)


def _attempt(load: Callable[[], Frame]) -> Frame | ValueError:
    try:
        return load()
    except ValueError as error:
        return error


def label_frames(
    frames: Iterable[Frame], *labellers: Labeller
) -> Iterator[tuple[Frame, list[Segmentation]]]:
    """Give each frame with each labeller's result; inference runs ahead, in batches."""

    def label(batch: list[Frame]) -> list[tuple[Frame, list[Segmentation]]]:
        rgbs, depths = [frame.rgb for frame in batch], [frame.depth for frame in batch]
        results = [labeller.batch(rgbs, depths) for labeller in labellers]
        return [(frame, found) for frame, *found in zip(batch, *results, strict=True)]

    size = max(labeller.batch_size for labeller in labellers)
    for labelled in prefetch(map(label, batches(frames, size)), ahead=2):
        yield from labelled
