import json
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from urnet_ros.data.bags.bag_writers import write_camera
from urnet_ros.data.dataset import Dataset, Sample
from urnet_ros.data.images import write_image
from urnet_ros.data.recording import ReadOptions
from urnet_ros.data.sources import DatasetRecording, open_recording
from urnet_ros.evaluation.evaluate import EvalOptions, agreement, evaluate
from urnet_ros.evaluation.flicker import Flicker
from urnet_ros.evaluation.multi_scale import MultiScale
from urnet_ros.evaluation.report.assessment import assess
from urnet_ros.evaluation.report.html_report import render
from urnet_ros.evaluation.report.result_files import result_files
from urnet_ros.evaluation.report.summary_text import MEANINGS
from urnet_ros.labels.label_set import LabelSet
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.stream.camera_stream import CameraStream

pytestmark = pytest.mark.usefixtures("any_exposure")

NAMES = ("wall", "floor", "chair")
TRUTH = np.tile(np.uint8([0, 0, 1, 2]).repeat(8), (24, 1))


class StandIn:
    """Labels by the red channel, and takes every depth hole for the last class."""

    batch_size, threshold, input_size = 2, 0.0, (480, 640)
    description, path = "stand-in", Path("stand-in")

    def __init__(self, names=NAMES, targets=None, merged=None):
        own = LabelSet.from_names(names)
        self.info = SimpleNamespace(label_set=own, normalisation=SimpleNamespace(depth="metric"))
        self.label_set = LabelSet.from_names(merged or names)
        self.classes, self.targets = list(merged or names), targets or range(len(names))
        self.sizes = []

    def input_size_for(self, *_, **__):
        return self.input_size

    compile_for = input_size_for

    def describe(self, _size):
        return self.description

    def labels(self, rgb, depth):
        return np.uint8(self.targets).take(np.where(depth > 0, rgb[..., 0], 255), mode="clip")

    def __call__(self, rgb, depth):
        return self.batch([rgb], [depth])[0]

    def batch(self, rgbs, depths, **_):
        return [Segmentation(x, np.full_like(x, 204)) for x in map(self.labels, rgbs, depths)]

    def logits(self, rgb, depth, size):
        self.sizes.append(size)
        return 3 * np.eye(len(self.classes), dtype="f4")[self.labels(rgb, depth)].transpose(2, 0, 1)


def dataset(names=NAMES, **options):
    """In frame `i` of four, the model will take the top `6 * i` rows of floor for wall."""

    def read(name):
        rgb = np.repeat(TRUTH[..., None], 3, axis=2)
        rgb[: 6 * int(name), 16:24] = 0
        return Sample(name, rgb, np.full(TRUTH.shape, 2000, "u2"), TRUTH)

    samples = Dataset(LabelSet.from_names(names), list("0123"), read, **options)
    return DatasetRecording(Path("set"), samples, ReadOptions())


def figures(recording=None, model=None, second=None, **protocol):
    return evaluate(
        recording or dataset(),
        CameraStream(model or StandIn(), guide="none"),
        EvalOptions(**protocol),
        second,
    ).summary


def test_the_figures_of_a_known_case_with_class_0_a_real_class():
    found = figures()
    assert [x["iou"] for x in found["classes"]] == pytest.approx([100 * 16 / 19, 62.5, 100])
    assert found["miou"] == pytest.approx((100 * 16 / 19 + 162.5) / 3)
    assert (found["pixel_accuracy"], found["mean_accuracy"]) == (90.625, 87.5)
    assert found["calibration_error"] == pytest.approx(90.625 - 80)
    assert found["confusion"][1] == [288, 480, 0]
    assert [x["name"] for x in found["worst_frames"]] == list("3210")


def test_a_bag_scores_as_the_data_set_it_was_made_of(tmp_path):
    write_camera(dataset(), tmp_path / "bag", "mcap", overwrite=False)
    found = figures(open_recording(tmp_path / "bag", ReadOptions(find_truth=True)))
    assert found["confusion"] == figures()["confusion"]
    assert (found["pairs"], round(found["pair_rate_hz"]), found["stamp_offset_ms"]) == (4, 30, 0)

    blind = open_recording(tmp_path / "bag", ReadOptions(find_truth=True, truth="none"))
    found = figures(blind, second=StandIn(("floor", "wall", "chair")))
    assert "miou" not in found
    assert (found["agreement"], found["valid_depth"]) == (25, 100)
    assert 0 < found["flicker"] < 10


def test_truth_is_matched_by_name_and_regrouped_with_the_model():
    assert figures(dataset(("Floor", "Wall", "chair")))["pixel_accuracy"] == 25 + 9.375
    merged = StandIn(targets=(0, 0, 1), merged=("room", "thing"))
    assert figures(model=merged)["miou"] == 100
    with pytest.raises(ValueError, match="no class for sky"):
        figures(dataset(("wall", "floor", "sky")))


def test_a_class_that_the_truth_cannot_hold_is_not_averaged():
    found = figures(model=StandIn((*NAMES, "other")), no_depth=True)
    assert [x["iou"] for x in found["classes"]] == [0, 0, 0, None]


def test_agreement_between_two_models():
    swapped = StandIn(("floor", "wall", "chair"))
    assert agreement(dataset().frames(), StandIn(), swapped).pixel_accuracy == 25


def test_real_holes_and_no_depth(tmp_path):
    write_image(tmp_path / "0.png", np.uint16([[0, 900]]))
    write_image(tmp_path / "1.png", np.uint16([[900, 900]]))
    holed = figures(holes=[tmp_path])
    assert (holed["valid_depth"], holed["pixel_accuracy"]) == (75, 90.625 - 25)
    assert figures(no_depth=True)["pixel_accuracy"] == 25


def test_depth_with_no_unit_is_refused_for_a_metric_model():
    with pytest.raises(ValueError, match="has no unit, but stand-in needs metres"):
        figures(dataset(metric=False))


def test_multi_scale_uses_the_papers_sizes_and_mirrors_back():
    model = StandIn()
    assert figures(model=model, multi_scale=True, flip=True)["confusion"] == figures()["confusion"]
    assert model.sizes[:10] == [(256, 320), (384, 480), (480, 640), (608, 800), (736, 960)] * 2
    frame = next(dataset().frames())
    assert MultiScale(CameraStream(model, guide="none"), True, True).probabilities(
        frame.rgb, frame.depth
    ).sum(0) == pytest.approx(1)


def test_the_threshold_holds_for_the_papers_protocol_too():
    stream = CameraStream(StandIn(), guide="none", threshold=0.99)
    assert evaluate(dataset(), stream, EvalOptions(flip=True)).summary["pixel_accuracy"] == 0


def test_flicker_counts_changed_labels_but_not_a_moving_camera():
    noise = np.random.default_rng(0).integers(0, 256, (30, 45, 3), np.uint8)
    scene, stripes = (
        cv2.resize(noise, (360, 240)),
        np.tile(np.uint8(np.arange(360) // 20), (240, 1)),
    )
    flicker = Flicker()
    assert np.isnan(flicker.add(scene[:, :320], stripes[:, :320]))
    assert flicker.add(scene[:, 8:328], stripes[:, 8:328]) < 3  # 40 % without following the flow
    stripes[:60] += 1
    assert flicker.add(scene[:, 8:328], stripes[:, 8:328]) == pytest.approx(25, abs=1)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_names_stay_text(tmp_path):
    names = ("<script>alert(1)</script>", '"><b onclick="x">', r"$\frac{$ 椅子")
    result = evaluate(dataset(names), CameraStream(StandIn(names), guide="none"), EvalOptions())
    result.summary["topics"] = {"color": "/<iframe>"}
    files = tmp_path / "scores.json", tmp_path / "report.html"
    with result_files(*files, overwrite=False, inputs=[]) as save:
        save(result)
    page = Page(files[1].read_text("utf-8"))
    assert all(name in page.text for name in (*names, "/<iframe>"))
    assert not [x for x in page.tags if x[0] in ("script", "iframe", "link") or "onclick" in x[1]]
    images = [attrs["src"] for tag, attrs in page.tags if tag == "img"]
    assert len(images) == 2 + 4 * 5 and all(x.startswith("data:image/") for x in images)
    assert json.loads(files[0].read_text())["miou"] == result.summary["miou"]
    with pytest.raises(FileExistsError), result_files(*files, overwrite=False, inputs=[]):
        pass


@pytest.mark.parametrize(
    ("summary", "grade"),
    [
        ({"miou": 55}, "good"),
        ({"miou": 40}, "fair"),
        ({"miou": 20}, "poor"),
        ({"flicker": 2}, "good"),
        ({"flicker": 9}, "poor"),
        ({"stamp_offset_ms": -700}, "poor"),
    ],
)
def test_a_figure_is_graded_and_only_a_good_one_has_no_advice(summary, grade):
    (verdict,) = assess(summary)
    assert (verdict.grade, not verdict.advice) == (grade, grade == "good")


def test_the_report_explains_grades_and_advises():
    result = evaluate(dataset(), CameraStream(StandIn(), guide="none"), EvalOptions(no_depth=True))
    result.summary["warnings"] = ["Camera is rotated: set rotation to 180."]
    text = Page(render(result)).text
    assert MEANINGS["miou"] in text and "poor" in text
    assert text.index("set rotation to 180") < text.index("urnet adapt") < text.index("projector")


def test_unrelated_stills_have_no_flicker(make_frame, room):
    flicker, labels = Flicker(), np.zeros((480, 640), np.uint8)
    for rgb in (room[0], room[0][::-1].copy(), make_frame(480, 640)[0]):
        assert np.isnan(flicker.add(rgb, labels))


def test_truth_with_an_id_that_is_no_class_is_refused():
    unnamed = dataset()
    unnamed.truth_classes = None
    with pytest.raises(ValueError, match="frame 0: the truth holds the id 2.*--ignore-id"):
        figures(unnamed, StandIn(NAMES[:2]))
