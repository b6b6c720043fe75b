"""Picks the frames of a recording that are most worth marking."""

from pathlib import Path

import cv2
import numpy as np

from urnet_ros.camera.frame import Frame
from urnet_ros.data.images import encode_image
from urnet_ros.data.recording import Recording
from urnet_ros.data.safe_output import safe_output
from urnet_ros.training.teach.teach_frames import file_stem
from urnet_ros.utils.parallel import with_progress

_THUMBNAIL = (16, 12)


def write_varied_frames(
    recording: Recording, count: int, among: int, folder: Path, overwrite: bool
) -> int:
    """Cluster `among` evenly spread frames by their looks, and write the sharpest of each."""
    with safe_output([folder], "frames to mark", overwrite, recording.inputs) as (temporary,):
        most = min(max(among, count), recording.expected)
        frames = with_progress(recording.spread(most), most, "Reading")
        names, files, looks, sharpness = zip(*map(_summary, frames), strict=True)
        cv2.setRNGSeed(0)
        criteria = cv2.TERM_CRITERIA_MAX_ITER, 30, 0
        _, clusters, _ = cv2.kmeans(
            np.stack(looks),
            min(count, len(names)),
            None,
            criteria,
            5,
            cv2.KMEANS_PP_CENTERS,  # type: ignore[call-overload]
        )
        temporary.mkdir()
        for cluster in np.unique(clusters):
            index = np.where(clusters.ravel() == cluster, sharpness, -1).argmax()
            (temporary / f"{names[index]}.png").write_bytes(files[index])
    return len(np.unique(clusters))


def _summary(frame: Frame) -> tuple[str, bytes, np.ndarray, float]:
    small = cv2.resize(frame.rgb, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
    sharpness = cv2.Laplacian(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), cv2.CV_32F).std()
    return (
        file_stem(frame),
        encode_image(frame.rgb),
        (small - small.mean()).ravel(),
        float(sharpness),
    )
