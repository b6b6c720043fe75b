"""Things followed from frame to frame, in the camera's frame and without its pose."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from urnet_ros.camera.pairing import SECOND
from urnet_ros.stream.ground import Ground
from urnet_ros.stream.instances import Instance, find_instances
from urnet_ros.stream.samples import Samples

CONFIRMING_FRAMES = 3
_SCORE_WEIGHT = 0.3  # of the newest frame
_GATE = 0.35  # metres from where a thing is expected, and a third of its size
_SPEED = 2.0  # metres a second by which the gate widens, over one frame's time
_SMALL_PERSON = 0.5  # metres in view
_SHOWN_UNSEEN = SECOND // 4
_KEPT_UNSEEN = SECOND


class TrackedObject(NamedTuple):
    """A thing's visible part, in metres in the camera's optical frame."""

    id: int
    label: int
    name: str
    score: float  # the mean probability of its class, smoothed over time
    position: tuple[float, ...]  # the mean of its points
    centre: tuple[float, ...]  # of its box
    size: tuple[float, ...]  # along the box's axes
    orientation: tuple[float, ...]  # of the box: a quaternion x, y, z, w


@dataclass
class _Track:
    last: Instance
    ground: Ground | None  # which gives the axes of `last`
    seen: int  # the stamp of `last`
    position: np.ndarray  # moved along with the others while it is not seen
    score: float
    frames: int = 1
    id: int = 0  # none until it is confirmed


class ObjectTracker:
    """Gives an id to a thing once it has been seen in three frames in a row.

    A stream's first frame counts by itself, so that a single image has objects too.
    """

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self.reset()

    def reset(self) -> None:
        self._frames = self._stamp = 0
        self._tracks: list[_Track] = []

    def update(
        self, samples: Samples, ground: Ground | None, min_score: float
    ) -> list[TrackedObject]:
        """Take the next frame, and give its objects."""
        stamp, found = samples.frame.stamp, find_instances(samples, ground)
        tracks = [x for x in self._tracks if not x.id or stamp - x.seen <= _KEPT_UNSEEN]
        pairs = _match(tracks, found, min((stamp - self._stamp) / SECOND, 0.25))
        self._frames, self._stamp = self._frames + 1, stamp
        shift = _common_shift([(tracks[i], found[j]) for i, j in pairs.items()])
        shown, self._tracks = [], []
        for index, track in enumerate(tracks):
            if index in pairs:
                new = found[pairs[index]]
                track.last, track.ground, track.seen = new, ground, stamp
                track.position, track.frames = new.position, track.frames + 1
                track.score += max(_SCORE_WEIGHT, 1 / track.frames) * (new.score - track.score)
            elif track.id:
                track.position = track.position + shift
            else:
                continue
            self._tracks.append(track)
        taken = set(pairs.values())
        self._tracks += [
            _Track(x, ground, stamp, x.position, x.score)
            for index, x in enumerate(found)
            if index not in taken
        ]
        for track in self._tracks:
            is_steady = track.frames >= min(CONFIRMING_FRAMES, self._frames)
            if (
                not track.id
                and is_steady
                and track.score >= _needed(track.last, samples, min_score)
            ):
                track.id = next(self._ids)
            if track.id and is_steady and stamp - track.seen <= _SHOWN_UNSEEN:
                shown.append(_describe(track, samples.label_set.names))
        return sorted(shown)


def _needed(found: Instance, samples: Samples, min_score: float) -> float:
    """Give the score that confirms a thing. A small person is more often a bag or a coat."""
    is_doubtful = found.label in samples.label_set.person_ids and found.length < _SMALL_PERSON
    return min_score**0.5 if is_doubtful else min_score


def _match(tracks: list[_Track], found: list[Instance], elapsed: float) -> dict[int, int]:
    """Pair tracks with instances of their class: confirmed ones first, and the closest first."""
    candidates, positions = [], [x.position.tolist() for x in found]
    for i, track in enumerate(tracks):
        last, expected = track.last, track.position.tolist()
        for j, new in enumerate(found):
            if new.label == last.label:
                size = max(math.dist(last.low, last.high), math.dist(new.low, new.high))
                distance = math.dist(expected, positions[j])
                if distance < _GATE + size / 3 + _SPEED * elapsed:
                    cost = distance + 0.1 * abs(math.log(new.samples / last.samples))
                    candidates.append((cost + _GATE / 2 * (not track.id), i, j))
    pairs: dict[int, int] = {}
    for _, i, j in sorted(candidates):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs


def _common_shift(pairs: list[tuple[_Track, Instance]]) -> np.ndarray:
    """Give the median movement of the things seen, which is mostly the camera's."""
    if len(pairs) < 2:
        return np.zeros(3)
    shifts = np.sort([new.position - track.position for track, new in pairs], axis=0)
    return (shifts[(len(pairs) - 1) // 2] + shifts[len(pairs) // 2]) / 2


def _describe(track: _Track, names: tuple[str, ...]) -> TrackedObject:
    last, ground = track.last, track.ground
    middle = np.add(last.low, last.high) / 2
    centre = (middle @ ground.axes if ground else middle) + track.position - last.position
    return TrackedObject(
        track.id,
        last.label,
        names[last.label],
        track.score,
        tuple(track.position.tolist()),
        tuple(centre.tolist()),
        tuple(high - low for low, high in zip(last.low, last.high, strict=True)),
        ground.orientation if ground else (0.0, 0.0, 0.0, 1.0),
    )
