"""Where labelled frames go: image files or a video. Bags are in `bags/bag_writers.py`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import cv2

from urnet_ros.data.images import write_image
from urnet_ros.stream.outputs import OUTPUTS
from urnet_ros.stream.scene import Scene
from urnet_ros.utils.parallel import parallel_map


def write_images(scenes: Iterable[Scene], names: Sequence[str], targets: Sequence[Path]) -> None:
    """Write each named output to its target: a PNG file, or a folder with one for each frame."""
    pixels = {output.name: output.pixels for output in OUTPUTS if output.pixels}

    def write(scene: Scene) -> None:
        for name, target in zip(names, targets, strict=True):
            file = target if target.suffix else target / f"{scene.frame.name}.png"
            file.parent.mkdir(parents=True, exist_ok=True)
            write_image(file, pixels[name](scene))

    for _ in parallel_map(write, scenes):
        pass


def write_video(scenes: Iterator[Scene], target: Path, fps: float) -> None:
    """Write the overlays as MPEG-4, the codec that every build of OpenCV can encode."""
    first = next(scenes)
    size, count = first.labels.shape, 0
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    video = cv2.VideoWriter(str(target), cv2.CAP_FFMPEG, codec, round(fps, 2), size[::-1])
    try:
        if not video.isOpened():
            raise OSError(f"OpenCV cannot write a video of {size[1]}x{size[0]} at {fps:g} fps")
        for scene in chain([first], scenes):
            if scene.labels.shape != size:
                raise ValueError(f"frame {count} has another size than the first: write images")
            video.write(cv2.cvtColor(scene.overlay(), cv2.COLOR_RGB2BGR))
            count += 1
    finally:
        video.release()
    if cv2.VideoCapture(str(target)).get(cv2.CAP_PROP_FRAME_COUNT) != count:  # `write` is silent
        raise OSError("the video could not be written whole; is the disk full?")
