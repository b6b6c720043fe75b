"""One frame's things, split by their distance in 3D."""

from typing import NamedTuple

import cv2
import numpy as np

from urnet_ros.stream.ground import Ground
from urnet_ros.stream.samples import COARSE, Samples, class_mask

_MIN_PIECE = 4  # samples
_MIN_SHARE = 0.003  # of the image
_MAX_PIECES = 64
_SLIVER = 0.03  # of a thing's samples
_DEVIATIONS = 2.0  # of depth, behind the mean; an even spread ends at 1.7
_DIP = 0.65  # of the smaller person's height
# In metres:
_COLUMN = 0.06
_LONGEST_ROW = 20.0
_JUMP = 0.06  # between neighbours on one surface, and as much again for each 2 m of depth
_ABOVE_GROUND = 0.04
_MIN_SIZE = 0.15
_GAP = 0.2  # between the pieces of one thing, along the ground
_VERTICAL_GAP = 0.5
_WIDTH = 0.7  # that pieces may always add up to, as two legs do and two people do not


class Instance(NamedTuple):
    """The visible part of a thing. `low` and `high` are its box's corners, in levelled axes."""

    label: int
    samples: int
    score: float
    position: np.ndarray  # the mean of its points, in the optical frame
    low: list[float]
    high: list[float]

    @property
    def length(self) -> float:
        """The longest side of its box."""
        return max(high - low for low, high in zip(self.low, self.high, strict=True))


def find_instances(samples: Samples, ground: Ground | None) -> list[Instance]:
    """Give each thing that is more than a speck."""
    labels = np.ascontiguousarray(samples.labels[COARSE])
    points = samples.coarse_points
    is_thing = (class_mask(labels, samples.label_set.thing_ids) > 0) & (points[2] > 0)
    if ground:
        is_thing &= ground.heights(points) > _ABOVE_GROUND
    if not is_thing.any():
        return []
    pieces = _connect(is_thing, labels, points[2])
    pieces[_is_background(pieces, labels, points[2])[pieces]] = 0
    levelled, vertical = points.reshape(3, -1), samples.vertical_axis
    if ground:
        levelled, vertical = ground.axes @ levelled, ground.vertical_axis
    people = pieces * (class_mask(labels, samples.label_set.person_ids) > 0)
    _part_people(pieces.reshape(-1), people.ravel(), levelled[1 - vertical], levelled[2])
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    sizes[sizes < _MIN_PIECE] = 0
    sizes[np.argsort(-sizes, kind="stable")[_MAX_PIECES:]] = 0
    chosen = np.flatnonzero(sizes.take(pieces))
    if not chosen.size:
        return []
    chosen = chosen[np.argsort(pieces.take(chosen).astype(np.uint16), kind="stable")]
    sizes = sizes[sizes > 0]
    starts, xyz = np.cumsum(sizes) - sizes, points.reshape(3, -1).take(chosen, 1)
    levelled = levelled.take(chosen, 1)
    confidence = samples.confidence[COARSE].take(chosen) / 255
    low, high = _extents(levelled, starts, sizes)
    parts = map(
        Instance,
        labels.take(chosen[starts]).tolist(),
        sizes.tolist(),
        (np.add.reduceat(confidence, starts) / sizes).tolist(),
        (np.add.reduceat(xyz, starts, 1) / sizes).T,
        low.T.tolist(),
        high.T.tolist(),
    )
    return [
        x
        for x in _assemble(list(parts), vertical)
        if x.samples >= _MIN_SHARE * labels.size and x.length >= _MIN_SIZE
    ]


def _extents(
    points: np.ndarray, starts: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the corners of each run of points, without those that trail behind an outline."""
    low, high = np.minimum.reduceat(points, starts, 1), np.maximum.reduceat(points, starts, 1)
    mean, squares = (np.add.reduceat(x, starts) / sizes for x in (points[2], points[2] ** 2))
    high[2] = np.minimum(high[2], mean + _DEVIATIONS * np.sqrt(np.maximum(squares - mean**2, 0)))
    return low, high


def _jump(depth: np.ndarray) -> np.ndarray:
    return _JUMP + _JUMP / 2 * depth


def _connect(is_thing: np.ndarray, labels: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Number, from 1, the surfaces that have one label and no jump in depth."""
    height, width = labels.shape
    # Samples lie on the even pixels, and the pixel between two is set if they are joined.
    graph, jump = np.zeros((2 * height - 1, 2 * width - 1), np.uint8), _jump(depth)
    graph[::2, ::2] = is_thing
    for links, a, b in (
        (graph[1::2, ::2], np.s_[1:], np.s_[:-1]),
        (graph[::2, 1::2], np.s_[:, 1:], np.s_[:, :-1]),
    ):
        is_joined = (labels[a] == labels[b]) & (np.abs(depth[a] - depth[b]) < jump[a])
        links[:] = is_thing[a] & is_thing[b] & is_joined
    return cv2.connectedComponents(graph, connectivity=4)[1][::2, ::2].astype(np.intp)


def _is_background(pieces: np.ndarray, labels: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Mark the pieces that lie behind their own class, and have little outline of their own.

    Labels are coarser than depth, so the wall between a chair's legs is labelled chair.
    """
    square = np.ones((3, 3), np.uint8)
    depth = np.where(depth > 0, depth, cv2.dilate(depth, square))  # a hole takes the farther side
    jump = _jump(depth)
    in_front = cv2.dilate(depth, square) - depth > 2 * jump
    behind, near = np.zeros_like(in_front), np.where(pieces > 0, depth + jump, np.float32(np.inf))
    for a, b in (np.s_[2:], np.s_[:-2]), (np.s_[:, 2:], np.s_[:, :-2]):
        same = labels[a] == labels[b]
        behind[a] |= same & (depth[a] > near[b] + jump[a])
        behind[b] |= same & (depth[b] > near[a] + jump[b])
    outline, hidden = (np.bincount(pieces.ravel(), x.ravel()) for x in (in_front, behind))
    return 4 * outline < hidden


def _part_people(
    pieces: np.ndarray, people: np.ndarray, side: np.ndarray, depth: np.ndarray
) -> None:
    """Cut, in `pieces`, each of the pieces `people` that is a row of people who touch.

    Each is a tall column, so the area between two of them dips.
    """
    for piece in np.flatnonzero(np.bincount(people)[1:] >= 10 * _MIN_PIECE) + 1:
        at = np.flatnonzero(people == piece)
        # Measured at the piece's mean depth, so that near parts such as knees add no width.
        across = side[at] / depth[at] * depth[at].mean()
        across -= across.min()
        if not _WIDTH < across.max() < _LONGEST_ROW:
            continue
        columns = (across * (1 / _COLUMN)).astype(np.intp)
        area = np.convolve(np.bincount(columns), [1, 2, 1], "same")
        peaks = np.maximum.accumulate(area), np.maximum.accumulate(area[::-1])[::-1]
        lower_peak = np.minimum(*peaks)
        is_dip = (area < _DIP * lower_peak) & (lower_peak > 0.4 * area.max())
        if is_dip.any():
            numbers = pieces.max() + 1 + np.cumsum(is_dip)
            pieces[at] = np.where(is_dip, 0, numbers)[columns]


def _assemble(parts: list[Instance], vertical: int) -> list[Instance]:
    """Join the pieces that holes and occlusions have cut one thing into, the largest first."""
    things: list[Instance] = []
    for part in sorted(parts, key=lambda x: -x.samples):
        for index, thing in enumerate(things):
            if thing.label == part.label and _belongs(part, thing, vertical):
                total = thing.samples + part.samples
                weight = part.samples / total
                # A sliver may be a leg, but sideways it is more often the blur of an outline.
                axes = range(3) if weight > _SLIVER else [vertical]
                low, high = list(thing.low), list(thing.high)
                for axis in axes:
                    low[axis] = min(low[axis], part.low[axis])
                    high[axis] = max(high[axis], part.high[axis])
                things[index] = Instance(
                    thing.label,
                    total,
                    thing.score + weight * (part.score - thing.score),
                    thing.position + weight * (part.position - thing.position),
                    low,
                    high,
                )
                break
        else:
            things.append(part)
    return things


def _belongs(part: Instance, thing: Instance, vertical: int) -> bool:
    for axis in range(3):
        lows, highs = (part.low[axis], thing.low[axis]), (part.high[axis], thing.high[axis])
        if max(lows) - min(highs) > (_VERTICAL_GAP if axis == vertical else _GAP):
            return False
        widest = max(_WIDTH, highs[1] - lows[1] + _GAP)
        if axis != vertical and max(highs) - min(lows) > widest:
            return False
    return True
