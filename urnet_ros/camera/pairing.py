"""Pair colour and depth frames by stamp, through losses, stalls and jumps in time."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

SECOND = 1_000_000_000
MAX_GAP = SECOND // 40
"""Default limit on the gap between a pair's stamps: less than one frame at 30 Hz."""

_FIRST_GAP = SECOND // 100  # until the frame rate is known: less than one frame at 90 Hz
_SAME_MOMENT = SECOND // 250
_USUAL_LAG = SECOND * 8 // 100
USUAL_STEP = SECOND // 30  # counts as passed between two frames of one stamp
_HISTORY = 30
_SETTLED_AFTER = 15  # frames
_MIN_STAMPS = 4  # stamps that it takes to trust a frame rate


class Pair(NamedTuple):
    """What was added as colour and as depth for one moment."""

    color: Any
    depth: Any


class _Stamped(NamedTuple):
    """A payload with its stamp and its time of arrival, in nanoseconds."""

    stamp: int
    arrival: int
    payload: Any = None


def stamp_of(msg: Any) -> int:
    """Give a message's header stamp in nanoseconds."""
    return int(msg.header.stamp.sec) * SECOND + int(msg.header.stamp.nanosec)


class InputQueue:
    """One input: the frames that wait for a partner, and what its stamps have shown."""

    def __init__(self, queue_size: int) -> None:
        self.waiting: deque[_Stamped] = deque(maxlen=queue_size)
        self.history: deque[_Stamped] = deque(maxlen=_HISTORY)
        self.received = 0
        self.repeats = 0  # frames in a row whose stamp did not advance
        self.rewound = False  # its time has gone back since the last pair

    @property
    def intervals(self) -> list[int]:
        """The steps between recent stamps; none until there are enough to trust."""
        if len(self.history) < _MIN_STAMPS:
            return []
        return [later.stamp - earlier.stamp for earlier, later in pairwise(self.history)]

    @property
    def period(self) -> int | None:
        """A short interval, but not the shortest: losses stretch some, late stamps shrink some."""
        steps = sorted(self.intervals)
        return steps[len(steps) // 8] if steps else None

    def clear(self) -> None:
        """Start afresh: earlier stamps say nothing about those to come."""
        self.waiting.clear()
        self.history.clear()

    def lost_share(self) -> float:
        """Estimate the share of recent frames that never came, from the holes between stamps."""
        if len(self.history) < _HISTORY // 3 or not (period := self.period):
            return 0.0
        steps = sorted(self.intervals)[:-1]  # one long hole is a pause, not a lossy link
        return 1 - len(steps) / sum(max(1, round(step / period)) for step in steps)


class Pairer:
    """Gives every pair of frames whose stamps are within `max_gap` and half a frame apart.

    Times are nanoseconds. `depth_offset` is how much later than colour depth is stamped.
    """

    def __init__(self, max_gap: int = MAX_GAP, depth_offset: int = 0, queue_size: int = 30) -> None:
        self.color, self.depth = InputQueue(queue_size), InputQueue(queue_size)
        self.max_gap, self.depth_offset = max_gap, depth_offset
        self.paired = 0
        self._last_pair = 0

    def add_color(self, stamp: int, payload: Any, arrival: int = 0) -> list[Pair]:
        """Take a colour frame and give the pairs that it completes, oldest first."""
        return self._add(self.color, self.depth, _Stamped(stamp, arrival, payload))

    def add_depth(self, stamp: int, payload: Any, arrival: int = 0) -> list[Pair]:
        """Take a depth frame and give the pairs that it completes, oldest first."""
        return self._add(
            self.depth, self.color, _Stamped(stamp - self.depth_offset, arrival, payload)
        )

    def configure(self, max_gap: float, depth_offset: float) -> None:
        """Set both in seconds. Depth frames that were given another offset are dropped."""
        self.max_gap = round(max_gap * SECOND)
        if (offset := round(depth_offset * SECOND)) != self.depth_offset:
            self.depth_offset = offset
            self.depth.clear()

    def flush(self) -> list[Pair]:
        """At the end of a recording too short to show its frame rate, pair what is left."""
        return self._match(self.tolerance(unknown=self.max_gap))

    @property
    def unpaired(self) -> int:
        """How many colour frames have had no partner."""
        return self.color.received - self.paired

    def measured_offset(self) -> int | None:
        """Give how much later than colour depth is stamped, among frames that arrive together."""
        colors, depths = self.color.history, self.depth.history
        if not (colors and depths):
            return None
        first, last = colors[0].arrival - _USUAL_LAG, colors[-1].arrival + _USUAL_LAG
        recent = [frame for frame in depths if first <= frame.arrival <= last]
        if not recent and self.paired:
            return None  # one stream has stalled
        recent = recent or [depths[0]]
        by_arrival, by_stamp = (_median_gap(colors, recent, key) for key in ("arrival", "stamp"))
        # Aligning delays depth, so stamps that agree outweigh a small difference in arrival.
        agree = abs(by_stamp) <= _SAME_MOMENT and abs(by_arrival) <= _USUAL_LAG
        return self.depth_offset + (by_stamp if agree else by_arrival)

    def offset_to_neighbour(self) -> int:
        """The measured offset, if it is over half a frame from the correction in use; else 0."""
        steps, offset = sorted(self.color.intervals), self.measured_offset()
        # The first frames come in bursts, which say little about who arrives with whom.
        if offset is None or min(len(steps), len(self.depth.intervals)) < _SETTLED_AFTER:
            return 0
        return (offset or 1) if 2 * abs(offset - self.depth_offset) > steps[len(steps) // 2] else 0

    def _add(self, own: InputQueue, other: InputQueue, frame: _Stamped) -> list[Pair]:
        step = frame.stamp - own.history[-1].stamp if own.history else 1
        own.received += 1
        own.repeats = own.repeats + 1 if step == 0 else 0
        own.rewound |= step < 0
        if step <= 0:
            own.clear()
        own.waiting.append(frame)
        own.history.append(_Stamped(frame.stamp, frame.arrival))
        self._drop_stale(own, other, frame)
        return self._match(self.tolerance()) if other.waiting else []

    def _drop_stale(self, own: InputQueue, other: InputQueue, frame: _Stamped) -> None:
        """Drop the other stream's frames whose stamps could match one of another moment."""
        if own.repeats:
            # Stuck stamps say nothing, so only a frame that has just arrived can be its partner.
            fresh = frame.arrival - self.max_gap
            _replace_waiting(
                other, [f for f in other.waiting if f.arrival >= fresh or f.stamp > frame.stamp]
            )
        elif own.rewound and not other.rewound and own.intervals and frame.stamp < self._last_pair:
            # Time has really gone back, and the other stream is still in the past that was left.
            other.waiting.clear()

    def tolerance(self, unknown: int = _FIRST_GAP) -> int:
        """Stay below half a frame, or one lost frame would shift every later pair."""
        periods = [period for period in (self.color.period, self.depth.period) if period]
        return min(self.max_gap, (min(periods) - 1) // 2 if periods else unknown)

    def _match(self, tolerance: int) -> list[Pair]:
        """Walk both queues in stamp order; a pair discards all that is older."""
        colors, depths = list(self.color.waiting), list(self.depth.waiting)
        pairs, c, d = [], 0, 0
        while c < len(colors) and d < len(depths):
            gap = depths[d].stamp - colors[c].stamp
            if abs(gap) <= tolerance:
                pairs.append(Pair(colors[c].payload, depths[d].payload))
                self._last_pair = colors[c].stamp
                c, d = c + 1, d + 1
                _replace_waiting(self.color, colors[c:])
                _replace_waiting(self.depth, depths[d:])
                self.color.rewound = self.depth.rewound = False
            elif gap > 0:
                c += 1
            else:
                d += 1
        self.paired += len(pairs)
        return pairs


def _median_gap(colors: Sequence[_Stamped], depths: Sequence[_Stamped], nearest_in: str) -> int:
    """Give the usual stamp gap from each depth frame's nearest colour frame, by one field."""
    color_times, depth_times = (
        np.array([getattr(frame, nearest_in) for frame in frames]) for frames in (colors, depths)
    )
    nearest = np.abs(depth_times[:, None] - color_times).argmin(axis=1).tolist()
    return median_low(d.stamp - colors[c].stamp for d, c in zip(depths, nearest, strict=True))


def _replace_waiting(queue: InputQueue, frames: list[_Stamped]) -> None:
    queue.waiting = deque(frames, queue.waiting.maxlen)
