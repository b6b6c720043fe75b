"""Keeps the end of a recording out of training, to score on."""

import math
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

_FEWEST = 10
_HELD_OUT, _GAP = 0.2, 0.05  # shares of the recording; neighbouring frames are near copies


def split(frames: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    """Train on the start; after a gap, keep the end for scoring."""
    count = len(frames)
    if count < _FEWEST:
        raise ValueError(f"the recording gave {count} frames; expected {_FEWEST} or more")
    end = count - round(_HELD_OUT * count)
    return frames[: end - math.ceil(_GAP * count)], frames[end:]
