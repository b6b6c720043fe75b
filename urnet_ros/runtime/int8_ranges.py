"""An int8 calibration: the range of each dense layer's input, in a file beside the weights.

It holds for any input size and label set.
"""

import json
import logging
from pathlib import Path

import numpy as np

from urnet_ros.runtime import weights
from urnet_ros.runtime.model_source import ModelSource
from urnet_ros.utils.atomic import atomic_write

Bound = float | list[float]  # for all channels, or for each
Ranges = dict[str, tuple[Bound, Bound]]

logger = logging.getLogger(__name__)


def ranges_path(source: ModelSource) -> Path:
    return source.path.with_suffix(".int8.json")


def save_ranges(source: ModelSource, ranges: Ranges, path: Path | None = None) -> None:
    """Write a calibration: to `path`, or beside its weights."""
    content = {"weights_sha256": source.digest, "ranges": ranges}
    with atomic_write([path or ranges_path(source)]) as (temporary,):
        temporary.write_text(json.dumps(content, separators=(",", ":")) + "\n")


def as_attachment(ranges: Ranges | None) -> dict[str, bytes]:
    """A calibration, if there is one, as `weights.save` attaches it."""
    return {weights.INT8: json.dumps(ranges, separators=(",", ":")).encode()} if ranges else {}


def load_ranges(source: ModelSource) -> Ranges | None:
    """The calibration of exactly these weights, if there is one: beside them, or else attached."""
    path = ranges_path(source)
    attached = weights.read_attachments(source.path, weights.INT8).get(weights.INT8)
    if not (path.is_file() or attached):
        return None
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else {}
        if attached and content.get("weights_sha256") != source.digest:
            content = {"weights_sha256": source.digest, "ranges": json.loads(attached)}
        ranges = {name: (low, high) for name, (low, high) in content["ranges"].items()}
        if not (ranges and all(np.isfinite(np.subtract(*x)).all() for x in ranges.values())):
            raise ValueError("its ranges are missing or not finite")
        if content["weights_sha256"] != source.digest:
            raise ValueError("it was made for other weights")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        logger.warning("not using int8: %s: %s; run `urnet calibrate --overwrite`", path, error)
        return None
    return ranges
