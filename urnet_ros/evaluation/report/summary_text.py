"""A summary's figures in words, for the terminal and the report."""

from typing import Any, NamedTuple

_PERCENT = "{:.2f} %"
_MILLISECONDS = "{:.1f} ms"
_WORDS = {
    "miou": ("mIoU", _PERCENT),
    "boundary_iou": ("boundary IoU", _PERCENT),
    "pixel_accuracy": ("pixel accuracy", _PERCENT),
    "mean_accuracy": ("mean accuracy", _PERCENT),
    "calibration_error": ("calibration error", _PERCENT),
    "agreement": ("agreement, pixels", _PERCENT),
    "agreement_miou": ("agreement, mIoU", _PERCENT),
    "flicker": ("flicker", _PERCENT),
    "confidence": ("mean confidence", _PERCENT),
    "valid_depth": ("valid depth", _PERCENT),
    "pair_rate_hz": ("rate of pairs", "{:.1f} Hz"),
    "longest_gap_ms": ("longest gap", _MILLISECONDS),
    "stamp_offset_ms": ("depth after colour, median", _MILLISECONDS),
    "largest_stamp_offset_ms": ("depth after colour, largest", _MILLISECONDS),
    "delay_ms": ("delay, median", _MILLISECONDS),
    "delay_p95_ms": ("delay, 95th percentile", _MILLISECONDS),
    "delay_max_ms": ("delay, largest", _MILLISECONDS),
    "frames_per_second": ("processed", "{:.1f} frames/s"),
    "camera_height_m": ("camera height", "{:.2f} m"),
    "camera_tilt_deg": ("camera tilt", "{:.1f} degrees"),
    "depth_alignment": ("depth to colour", "{}"),
    "skipped": ("skipped as unusable", "{}"),
}
MEANINGS = {
    "miou": "For each class, the overlap of its true and its predicted pixels; then the mean. "
    "A rare class counts as much as the walls.",
    "boundary_iou": "mIoU near the edges of things only. It shows how exact their outlines are.",
    "pixel_accuracy": "The share of the truth's labelled pixels that got the right class.",
    "mean_accuracy": "That share for each true class; then the mean.",
    "calibration_error": "The mean gap between confidence and how often the label is right.",
    "agreement": "The share of pixels on which the two models agree. Both may be wrong.",
    "agreement_miou": "mIoU, with the second model's labels as the truth.",
    "flicker": "The share of pixels whose label changes from one frame to the next, "
    "the camera's motion aside.",
    "confidence": "The mean probability of the chosen class.",
    "valid_depth": "The share of pixels that have a depth reading.",
    "pairs": "Colour frames that found their depth frame.",
    "unpaired_color": "Colour frames that found none, and are not labelled.",
    "unpaired_depth": "Depth frames that were left over.",
    "unpaired_truth": "Label images with no colour frame of their stamp.",
    "unpaired_files": "Images that have no partner.",
    "skipped": "Pairs that could not be decoded or were refused.",
    "depth_alignment": "What it took to put depth on the colour image's pixels.",
    "pair_rate_hz": "Pairs a second, by their stamps.",
    "longest_gap_ms": "The longest time between two pairs.",
    "stamp_offset_ms": "How much later than colour depth is stamped.",
    "largest_stamp_offset_ms": "The same, for the worst pair.",
    "camera_height_m": "The camera's height above the ground that was found.",
    "camera_tilt_deg": "How far it looks down from the horizontal.",
    "dropped": "Pairs that the node did not label, because it was busy.",
    "delay_ms": "From sending a pair to receiving its labels.",
    "delay_p95_ms": "One frame in twenty took longer than this.",
    "frames_per_second": "The speed of this run, with reading and scoring.",
}
_NOT_SHOWN = ("depth_registered", "classes", "confusion", "reliability", "worst_frames", "warnings")
_SHOWN_FILES = 3


def label(key: str) -> str:
    """Give a figure's name in words."""
    return _WORDS.get(key, (key.replace("_", " "),))[0]


class Row(NamedTuple):
    """A single figure."""

    key: str
    name: str
    value: str


def rows(summary: dict[str, Any]) -> list[Row]:
    """Give each single figure."""
    found = []
    for key, value in summary.items():
        if isinstance(value, dict):
            found += [Row(key, f"{label(role)} topic", name) for role, name in value.items()]
        elif key not in _NOT_SHOWN and value is not None:
            found.append(Row(key, label(key), _value(key, value)))
    return found


def rows_with_classes(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Give each class's IoU, if there is one, and then the figures."""
    scored = [x for x in summary.get("classes", ()) if x.get("iou") is not None]
    ious = [(f"IoU {x['name']}", _PERCENT.format(x["iou"])) for x in scored]
    return ious + [(row.name, row.value) for row in rows(summary)]


def _value(key: str, value: Any) -> str:
    if key in _WORDS:
        return _WORDS[key][1].format(value)
    if isinstance(value, list):
        more = ", ..." * (len(value) > _SHOWN_FILES)
        return f"{len(value)} ({', '.join(value[:_SHOWN_FILES])}{more})" if value else "0"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
