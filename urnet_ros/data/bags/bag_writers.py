"""Write labelled frames as the node's topics, or a data set as a camera's."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from posixpath import dirname

import numpy as np

from urnet_ros.camera.encode import (
    CAMERA_INFO,
    IMAGE,
    Fields,
    camera_info_fields,
    header_fields,
    image_fields,
)
from urnet_ros.camera.frame import Frame
from urnet_ros.data.bags.message_types import serialize
from urnet_ros.data.bags.metadata import PORTABLE_VERSION
from urnet_ros.data.bags.reader import Bag, Record
from urnet_ros.data.bags.writer import BagWriter, write_bag
from urnet_ros.data.output_marks import BAG
from urnet_ros.data.recording import Recording
from urnet_ros.data.safe_output import safe_output
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.stream.outputs import LATCHED_OUTPUTS, OUTPUTS
from urnet_ros.stream.scene import Scene
from urnet_ros.utils.parallel import with_progress

NODE = "/urnet"
COLOR_TOPIC = "/camera/camera/color/image_raw"
DEPTH_TOPIC = "/camera/camera/aligned_depth_to_color/image_raw"
TRUTH = "/ground_truth"


def write_outputs(
    bag: BagWriter,
    scenes: Iterable[Scene],
    names: Sequence[str],
    threshold: float,
    keep: Bag | None,
) -> None:
    """Write the outputs `names` and the latched ones, with all of `keep` between them by time."""
    outputs = [output for output in OUTPUTS if output.name in names]
    if keep and (taken := [name for name in keep.topics if name.startswith(f"{NODE}/")]):
        raise ValueError(f"{keep.path} has {taken[0]} already; leave out --keep-input")
    kept = keep.records(bag.adopt(keep)) if keep else iter(())
    waiting: deque[Record] = deque()
    for index, scene in enumerate(scenes):
        frame = scene.frame
        for record in _until(frame.recorded, kept, waiting):
            bag.write(record)
        if not index:
            _write_classes(bag, NODE, frame, scene.label_set, threshold)
        for output in outputs:
            bag.write(_record(f"{NODE}/{output.name}", output.type, output.fields(scene), frame))
    for record in _until(np.inf, kept, waiting):
        bag.write(record)


def write_camera(recording: Recording, path: Path, storage: str, overwrite: bool) -> None:
    """Write frames under a RealSense's topic names, with their calibration, truth and classes."""
    recording.require_metres("a bag")
    with (
        safe_output([path], BAG, overwrite, recording.inputs) as (temporary,),
        write_bag(temporary, storage, PORTABLE_VERSION) as bag,
    ):
        frames = with_progress(recording.frames(), recording.expected, "Writing")
        for index, frame in enumerate(frames):
            if not index and recording.truth_classes:
                classes = LabelSet.from_names(recording.truth_classes)
                _write_classes(bag, TRUTH, frame, classes, 0)
            if frame.calibration:  # Depth is aligned by now, so one calibration holds for both.
                info = camera_info_fields(frame.calibration)
                for topic in (COLOR_TOPIC, DEPTH_TOPIC):
                    bag.write(_record(f"{dirname(topic)}/camera_info", CAMERA_INFO, info, frame))
            bag.write(_record(COLOR_TOPIC, IMAGE, image_fields(frame.rgb), frame))
            bag.write(_record(DEPTH_TOPIC, IMAGE, image_fields(frame.depth), frame))
            if frame.truth is not None:
                bag.write(_record(f"{TRUTH}/labels", IMAGE, image_fields(frame.truth), frame))


def _record(topic: str, type_: str, fields: Fields, frame: Frame) -> Record:
    data = serialize(type_, fields, header_fields(frame.stamp, frame.frame_id))
    return Record(topic, type_, frame.recorded, data)


def _write_classes(
    bag: BagWriter, namespace: str, frame: Frame, classes: LabelSet, threshold: float
) -> None:
    for output in LATCHED_OUTPUTS:
        fields = output.fields(classes, threshold)
        bag.write(_record(f"{namespace}/{output.name}", output.type, fields, frame), latched=True)


def _until(time: float, records: Iterator[Record], waiting: deque[Record]) -> Iterator[Record]:
    """Give the records up to `time`; the one that was read beyond it waits for the next call."""
    while record := (waiting.pop() if waiting else next(records, None)):
        if record.time > time:
            waiting.append(record)
            return
        yield record
