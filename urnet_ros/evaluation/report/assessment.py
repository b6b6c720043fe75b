"""Whether a summary's figures are good, and what to try where they are not."""

from typing import Any, NamedTuple


class Criterion(NamedTuple):
    """A figure is good up to the first limit, and poor beyond the second."""

    limits: tuple[float, float]
    for_comparison: str
    advice: str


class Verdict(NamedTuple):
    """`advice` is empty for a good figure."""

    key: str
    grade: str
    for_comparison: str
    advice: str


_BETTER_LABELS = (
    "Look at the worst frames. Fewer, broader classes are more reliable (--label-set navigation). "
    "urnet adapt tunes the model to your building, and --model dinov2-b is the most accurate."
)
_FASTER = "Leave the node more of the processor, lower the camera's rate, or set max_rate."
_CRITERIA = {
    "miou": Criterion((50, 35), "The default has 51 on NYUv2's stills.", _BETTER_LABELS),
    "pixel_accuracy": Criterion((75, 60), "The default has 76 on NYUv2's stills.", _BETTER_LABELS),
    "agreement": Criterion(
        (78, 65), "The default agrees with dinov2-b on 82 % of a kitchen video.", _BETTER_LABELS
    ),
    "calibration_error": Criterion(
        (5, 10),
        "The default has 1 to 5 %.",
        "Choose a confidence threshold from the reliability plot, not from its face value.",
    ),
    "flicker": Criterion(
        (3, 6),
        "On a hand-held video at 30 Hz the default has 2 %, and 8 % without its guide.",
        "Keep the guide on, and record at a higher frame rate or with less motion blur.",
    ),
    "confidence": Criterion(
        (65, 50),
        "The default has 70 to 75 % in ordinary rooms.",
        "The view is unlike those that the model learnt from. Check the rotation and the light, "
        "see with --compare dinov2-b what it gets wrong, and try urnet adapt.",
    ),
    "valid_depth": Criterion(
        (60, 30),
        "A third of holes costs under 1 mIoU; no depth at all costs 5.",
        "Turn the camera's projector on, and keep surfaces within its range.",
    ),
    "stamp_offset_ms": Criterion(
        (10, 25),
        "A synchronised camera has 0.",
        "Synchronise the streams in the driver, or pass --depth-stamp-offset.",
    ),
    "longest_gap_ms": Criterion(
        (250, 1500),
        "After 1.5 s the stream starts afresh.",
        "Frames were lost in recording: see 'Frames lost in transport' under troubleshooting.",
    ),
    "delay_p95_ms": Criterion((70, 200), "A frame of a 30 Hz camera lasts 33 ms.", _FASTER),
}


def assess(summary: dict[str, Any]) -> list[Verdict]:
    """Grade each figure that has a criterion as good, fair or poor."""
    verdicts = []
    for key, ((good, poor), for_comparison, advice) in _CRITERIA.items():
        if (value := summary.get(key)) is not None:
            way_to_poor = (abs(value) - good) / (poor - good)
            grade = "good" if way_to_poor <= 0 else "fair" if way_to_poor <= 1 else "poor"
            verdicts.append(Verdict(key, grade, for_comparison, advice * (grade != "good")))
    return verdicts


def next_steps(summary: dict[str, Any]) -> list[str]:
    """What to try, each once: the camera's faults first, since they spoil every other figure."""
    steps = [*summary.get("warnings", ()), *(x.advice for x in assess(summary) if x.advice)]
    if summary.get("dropped"):
        steps.append(_FASTER)
    if "flicker" in summary and "agreement" not in summary:
        steps.append(
            "With no ground truth, nothing here shows that the labels are right. "
            "urnet eval --compare dinov2-b checks them against a more accurate model."
        )
    return list(dict.fromkeys(steps))
