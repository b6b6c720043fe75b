"""One self-contained HTML page. Names appear only as escaped text, never inside a plot."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure

from urnet_ros.data.images import encode_image
from urnet_ros.evaluation.metrics import histogram
from urnet_ros.evaluation.report.assessment import assess, next_steps
from urnet_ros.evaluation.report.summary_text import MEANINGS, label, rows
from urnet_ros.evaluation.scores import Evaluation, Example, Scores
from urnet_ros.labels.drawing import blend, colorize, colorize_depth
from urnet_ros.labels.label_set import UNLABELLED, LabelSet

_HEADLINES = (
    "miou",
    "pixel_accuracy",
    "mean_accuracy",
    "agreement",
    "flicker",
    "valid_depth",
    "delay_ms",
    "dropped",
)
_PICTURE_WIDTH = 320
_BLUE = "#2463b4"
_RED = np.array([230, 40, 40], np.uint8)


def render(evaluation: Evaluation) -> str:
    """Give the page."""
    summary, scores = evaluation
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("urnet_ros.evaluation.report", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("report.html").render(
        summary=summary,
        headlines=rows({key: summary[key] for key in _HEADLINES if key in summary}),
        rows=rows(summary),
        meanings=MEANINGS,
        verdicts={verdict.key: verdict for verdict in assess(summary)},
        next_steps=next_steps(summary),
        **(_details(summary, scores) if scores else {}),
    )


def _details(summary: dict[str, Any], scores: Scores) -> dict[str, Any]:
    colors = ["#{:02x}{:02x}{:02x}".format(*color) for color in scores.classes.colors]
    classes = [x | {"id": i, "color": colors[i]} for i, x in enumerate(summary["classes"])]
    reference = "truth" if scores.ranked_by == "pixel_accuracy" else "second model"
    return {
        "classes": [x for x in classes if x["predicted_share"] or x.get("pixels")],
        "timeline": _timeline(scores),
        "reliability": summary.get("reliability") and _reliability(summary["reliability"]),
        "ranked_by": label(scores.ranked_by),
        "worst": [
            (x, _pictures(x, scores.classes, reference), _legend(x, classes)) for x in scores.worst
        ],
    }


def _timeline(scores: Scores) -> str:
    figure = Figure((11, 0.5 + 1.2 * len(scores.series)), layout="constrained")
    plots = figure.subplots(len(scores.series), sharex=True, squeeze=False)[:, 0]
    for plot, (key, series) in zip(plots, scores.series.items(), strict=True):
        values = np.array(series)
        frames = np.flatnonzero(np.isfinite(values))
        plot.plot(frames, values[frames], ".-", color=_BLUE, lw=0.8, ms=3 * (len(frames) < 200))
        plot.set_title(
            "delay, ms" if key == "delay_ms" else f"{label(key)}, %", loc="left", size=10
        )
        plot.set_ylim(bottom=0)
        plot.spines[["top", "right"]].set_visible(False)
    plots[-1].set_xlabel("frame")
    plots[-1].xaxis.get_major_locator().set_params(integer=True)
    return _plot(figure)


def _reliability(bins: Sequence[dict[str, float]]) -> str:
    figure = Figure((4.5, 4.2), layout="constrained")
    plot = figure.subplots()
    confidence, accuracy, share = (
        [x[key] for x in bins] for key in ("confidence", "accuracy", "share")
    )
    plot.bar(confidence, share, 5, color="#ccd6e3", label="share of pixels")
    plot.plot([0, 100], [0, 100], ":", color="grey", label="perfect")
    plot.plot(confidence, accuracy, "o-", color=_BLUE, label="accuracy")
    plot.set(xlabel="confidence, %", ylabel="%", xlim=(0, 102), ylim=(0, 102))
    plot.legend(frameon=False)
    return _plot(figure)


def _plot(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=130)
    return _data_url("png", png.getvalue())


def _pictures(example: Example, classes: LabelSet, reference: str) -> dict[str, str]:
    frame, result = example.frame, example.result

    def overlay(labels: np.ndarray) -> np.ndarray:
        return blend(frame.rgb, colorize(labels, classes))

    depth = colorize_depth(frame.depth)
    pictures = {"colour": frame.rgb, "depth": depth, "labels": overlay(result.labels)}
    if example.reference is None:
        pictures["confidence"] = result.confidence
    else:
        differ = (example.reference != result.labels) & (example.reference != UNLABELLED)
        pictures[reference] = overlay(example.reference)
        pictures["differences"] = np.where(differ[..., None], _RED, frame.rgb // 2)
    return {name: _thumbnail(picture) for name, picture in pictures.items()}


def _legend(example: Example, classes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """List the classes that cover a noticeable part of either picture, the largest first."""
    shown = (x for x in (example.result.labels, example.reference) if x is not None)
    shares = np.max([histogram(labels) / labels.size for labels in shown], axis=0)
    return sorted((x for x in classes if shares[x["id"]] > 0.01), key=lambda x: -shares[x["id"]])


def _thumbnail(picture: np.ndarray) -> str:
    size = _PICTURE_WIDTH, max(1, _PICTURE_WIDTH * picture.shape[0] // picture.shape[1])
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return _data_url("jpeg", encode_image(small, ".jpg"))


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
