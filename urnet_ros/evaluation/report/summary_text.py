"""A summary's figures in words, for the terminal and the report."""

from typing import Any

_PERCENT = "{:.2f} %"
_MILLISECONDS = "{:.1f} ms"
_WORDS = {
    "miou": ("mIoU", _PERCENT),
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
    "depth_alignment": ("depth to colour", "{}"),
    "skipped": ("skipped as unusable", "{}"),
}
_NOT_SHOWN = ("depth_registered", "classes", "confusion", "reliability", "worst_frames")
_SHOWN_FILES = 3


def label(key: str) -> str:
    """Give a figure's name in words."""
    return _WORDS.get(key, (key.replace("_", " "),))[0]


def rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Give the name and value of each single figure."""
    found = []
    for key, value in summary.items():
        if isinstance(value, dict):
            found += [(f"{label(role)} topic", name) for role, name in value.items()]
        elif key not in _NOT_SHOWN and value is not None:
            found.append((label(key), _value(key, value)))
    return found


def rows_with_classes(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Give each class's IoU, if there is one, and then the figures."""
    scored = [x for x in summary.get("classes", ()) if x.get("iou") is not None]
    return [(f"IoU {x['name']}", _PERCENT.format(x["iou"])) for x in scored] + rows(summary)


def _value(key: str, value: Any) -> str:
    if key in _WORDS:
        return _WORDS[key][1].format(value)
    if isinstance(value, list):
        more = ", ..." * (len(value) > _SHOWN_FILES)
        return f"{len(value)} ({', '.join(value[:_SHOWN_FILES])}{more})" if value else "0"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
