"""Depth units and validity, as REP 117 and REP 118 define them."""

import numpy as np

MILLIMETRES_PER_METRE = 1000
_IMPLAUSIBLE_METRES = 100.0  # a median beyond any RGB-D camera, and below any scene in millimetres
_SATURATED = 65535  # how several cameras mark 16-bit depth with no reading
_NEAREST_READING = 0.07  # metres, for a RealSense D405
# Metres. No depth camera sees only things nearer than the first; indoors, the nearest things in
# view are within 3 m.
_PLAUSIBLE_RANGE = (0.05, 4.0)
_USUAL_MEDIAN = 2.2  # metres
_USUAL_SCALES = (1000.0, 1.0, 0.01, 0.001, 0.0002, 0.0001)  # metres per unit


def to_metres(depth: np.ndarray) -> np.ndarray:
    """Give float32 metres with 0 in every hole, from uint16 millimetres or float metres."""
    if depth.dtype.kind == "u" and depth.itemsize == 2:
        return scaled(depth, 1 / MILLIMETRES_PER_METRE)
    if depth.dtype.kind != "f":
        raise ValueError(f"depth is {depth.dtype}; expected uint16 millimetres or float metres")
    with np.errstate(over="ignore"):
        metres = depth.astype(np.float32, copy=False)
    return np.where(has_reading(metres), metres, np.float32(0))


def scaled(depth: np.ndarray, scale: float) -> np.ndarray:
    """Give float32 metres from depth in which one unit is `scale` metres."""
    metres = np.multiply(depth, np.float32(scale), dtype=np.float32)
    if depth.dtype.kind in "ui" and depth.size and depth.max() >= _SATURATED:
        metres[depth == _SATURATED] = 0
    return metres


def has_reading(depth: np.ndarray) -> np.ndarray:
    """Mark the pixels that are not holes: 0, NaN, infinite, negative and 65535 are."""
    return (depth > 0) & (
        depth < np.inf if depth.dtype.kind == "f" else depth != np.uint16(_SATURATED)
    )


def unit_error(depth: np.ndarray) -> str | None:
    """Say why depth cannot be uint16 millimetres or float metres, as its type would mean."""
    is_float = depth.dtype.kind == "f"
    if not (is_float or (depth.dtype.kind, depth.itemsize) == ("u", 2)):
        return f"depth is {depth.dtype}; expected 16-bit millimetres or float metres"
    readings = _sampled_readings(depth)
    if not readings.size:
        return None
    if is_float and (median := float(np.median(readings))) >= _IMPLAUSIBLE_METRES:
        return (
            f"float depth means metres, but its median is {median:.0f}: it looks like millimetres"
        )
    if top := _white_level(depth, readings):
        return f"depth goes from 0 to exactly {top}, as a picture of depth does"
    return None


def unit_warning(depth: np.ndarray) -> str | None:
    """Say so if no room has this size, and which depth scale would make it one."""
    readings = np.sort(_sampled_readings(depth))
    if len(readings) <= 0.05 * _sampled(depth).size:
        return None
    unit = 1.0 if depth.dtype.kind == "f" else 1 / MILLIMETRES_PER_METRE
    nearest, middle, farthest = (float(readings[int(x * len(readings))]) for x in (0.02, 0.5, 0.98))
    if farthest * unit >= _PLAUSIBLE_RANGE[0] and nearest * unit <= _PLAUSIBLE_RANGE[1]:
        return None
    others = (scale for scale in _USUAL_SCALES if scale != unit)
    scale = min(others, key=lambda x: abs(np.log(middle * x / _USUAL_MEDIAN)))
    return (
        f"all that the camera sees is {nearest * unit:.3g} to {farthest * unit:.3g} m away. "
        f"A depth scale of {scale:g} would put it at "
        f"{nearest * scale:.2g} to {farthest * scale:.2g} m"
    )


def _sampled_readings(depth: np.ndarray) -> np.ndarray:
    sample = _sampled(depth)
    return sample[has_reading(sample)]


def _sampled(depth: np.ndarray) -> np.ndarray:
    step = max(1, min(depth.shape) // 60)
    return depth[::step, ::step]


def _white_level(depth: np.ndarray, readings: np.ndarray) -> int | None:
    """The largest value, if depth was normalised to fill a picture's range."""
    top = depth.max()
    if top not in (255, 65535 if depth.dtype.kind == "u" else 1) or depth.min() > 0:
        return None
    greys = readings[readings < top] / top * 255  # The top is also a mark for 'too far'.
    if len(np.unique(greys)) < 5:
        return None
    lowest = depth[depth > 0].min()
    if top == 255:
        is_picture = lowest < _NEAREST_READING * MILLIMETRES_PER_METRE
    elif top == 1:
        is_picture = lowest < _NEAREST_READING
    else:
        is_picture = lowest < 0.005 * top and np.median(greys) > 60
    was_8_bits = top != 255 and np.allclose(greys, greys.round(), atol=1e-3)
    return int(top) if is_picture or was_8_bits else None
