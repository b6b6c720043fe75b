"""How near each class comes, without specks and single wrong frames."""

import math

import numpy as np

from urnet_ros.labels.label_set import UNLABELLED
from urnet_ros.stream.samples import COARSE, Samples

_SPECK = 0.0015  # of the image: 21x21 pixels at 640x480
_LEAP = 0.3  # metres nearer than a frame before, which a second frame must confirm


class NearestTracker:
    """Holds the frame before's distances."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._before: np.ndarray | None = None

    def update(self, samples: Samples) -> np.ndarray:
        """Take the next frame, and give the metres to each of the 256 ids, or NaN."""
        now = _beyond_specks(samples)
        before, self._before = now if self._before is None else self._before, now
        is_sudden = ~np.isnan(now) & ~(now >= before - _LEAP)
        return np.where(is_sudden, before, now)


def _beyond_specks(samples: Samples) -> np.ndarray:
    """Give each id's smallest depth once its nearest speck's worth of samples is left out."""
    labels, depth = samples.labels[COARSE], samples.depth[COARSE]
    skipped, is_read = math.floor(_SPECK * labels.size), depth > 0
    labels, depth = labels[is_read], depth[is_read]
    # Positive floats sort as their bits do.
    keys = np.sort(labels.astype(np.int64) << 32 | depth.view(np.uint32))
    counts = np.bincount(labels, minlength=UNLABELLED + 1)
    nearest, is_enough = np.full(UNLABELLED + 1, np.nan), counts > skipped
    chosen = keys[(np.cumsum(counts) - counts)[is_enough] + skipped]
    nearest[is_enough] = chosen.astype(np.uint32).view(np.float32)
    return nearest
