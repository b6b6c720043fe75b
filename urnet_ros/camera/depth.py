"""Depth units and validity, as REP 117 and REP 118 define them."""

import numpy as np

MILLIMETRES_PER_METRE = 1000
_IMPLAUSIBLE_METRES = 100.0  # a median beyond any RGB-D camera, and below any scene in millimetres


def to_metres(depth: np.ndarray) -> np.ndarray:
    """Give float32 metres with 0 in every hole, from uint16 millimetres or float metres."""
    if depth.dtype.kind == "u" and depth.itemsize == 2:
        return np.multiply(depth, np.float32(1 / MILLIMETRES_PER_METRE), dtype=np.float32)
    if depth.dtype.kind != "f":
        raise ValueError(f"depth is {depth.dtype}; expected uint16 millimetres or float metres")
    with np.errstate(over="ignore"):
        metres = depth.astype(np.float32, copy=False)
    return np.where(has_reading(metres), metres, np.float32(0))


def rescaled(depth: np.ndarray, scale: float) -> np.ndarray:
    """Give float32 metres from depth in which one unit is `scale` metres."""
    if not 0 < scale <= 1:
        raise ValueError(
            f"the depth scale is {scale:g}; expected metres per unit, up to 1: "
            "0.001 for millimetres, 0.0002 for 5000 units a metre"
        )
    return np.multiply(depth, np.float32(scale), dtype=np.float32)


def has_reading(depth: np.ndarray) -> np.ndarray:
    """Mark the pixels that are not holes: 0, NaN, infinite and negative values are."""
    return (depth > 0) & (depth < np.inf) if depth.dtype.kind == "f" else depth > 0


def unit_warning(depth: np.ndarray) -> str | None:
    """Say so if float depth, which means metres, looks like millimetres."""
    if depth.dtype.kind != "f":
        return None
    sample = depth[::8, ::8]
    readings = sample[has_reading(sample)]
    if not readings.size or (median := float(np.median(readings))) < _IMPLAUSIBLE_METRES:
        return None
    return f"float depth means metres, but its median is {median:.0f}: it looks like millimetres"
