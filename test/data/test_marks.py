"""Marks as each tool saves them. All shapes here are made up."""

import base64
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from urnet_ros.data.images import encode_image, write_image
from urnet_ros.data.layouts import open_dataset
from urnet_ros.data.marks import read_marks
from urnet_ros.data.marks.masks import ImageFinder, MarkPainter

RGB = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
CORNERS = [[10, 8], [30, 8], [30, 28], [10, 28]]
SQUARE = np.zeros((40, 60), bool)
SQUARE[8:28, 10:30] = True
COLUMN_RUNS = [408, *[20, 20] * 19, 20, 1212]


def labelme(**shape):
    shapes = [{"label": "Dock", "points": CORNERS, "shape_type": "polygon"} | shape]
    return {
        "imagePath": "..\\shots\\A 1.PNG",
        "imageWidth": 60,
        "imageHeight": 40,
        "shapes": shapes,
    }


def coco(**annotation):
    return {
        "images": [{"id": 7, "file_name": "a 1.png", "width": 60, "height": 40}],
        "categories": [{"id": 3, "name": "dock"}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": [10, 8, 20, 20]} | annotation],
    }


def cvat(shape):
    image = f'<image name="x/a 1.jpg" width="120" height="80">{shape}</image>'
    return f"<annotations>{image}</annotations>"


MASK_PNG = base64.b64encode(encode_image(np.ones((20, 20), np.uint8))).decode()
YOLO_POLYGON = "1 " + " ".join(f"{x / 60} {y / 40}" for x, y in CORNERS)
SQUARES = {
    "labelme": {"a.JSON": labelme()},
    "labelme mask": {
        "a.json": labelme(shape_type="mask", points=[[10, 8], [29, 27]], mask=MASK_PNG)
    },
    "coco": {"all.json": coco(segmentation=[sum(CORNERS, [])])},
    "coco runs": {"all.json": coco(segmentation={"size": [40, 60], "counts": COLUMN_RUNS})},
    "coco text": {
        "all.json": coco(segmentation={"size": [40, 60], "counts": "h<d0d0" + "0" * 37 + "XU1"})
    },
    "cvat": {
        "a.xml": cvat('<polygon label="dock" points="20,16;60,16;60,56;20,56"/><tag label="x"/>')
    },
    "cvat mask": {
        "a.xml": cvat(
            '<mask label="dock" rle="0, 1600" left="20" top="16" width="40" height="40"/>'
        )
    },
    "yolo": {"labels/train/a 1.txt": YOLO_POLYGON, "data.yaml": "names: {0: no, 1: dock}"},
    "darknet": {
        "a 1.txt": f"\n{YOLO_POLYGON}\n\n",
        "obj.names": "cat\ndock\n",
        "README.txt": "Hello",
    },
}
BOXES = {
    "labelme": {"a.json": labelme(shape_type="rectangle", points=[[30, 28], [10, 8]])},
    "coco": {"a.json": coco(segmentation=[])},
    "yolo": {"a.txt": "0 0.33333 0.45 0.33333 0.5", "classes.txt": "dock"},
    "cvat": {"a.xml": cvat('<box label="dock" xtl="20" ytl="16" xbr="60" ybr="56"/>')},
}


def saved(folder, files):
    """With a byte-order mark and Windows' line ends."""
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8-sig", newline="\r\n")
    return folder


@pytest.mark.parametrize("tool", SQUARES)
def test_every_format_gives_the_same_square_on_its_image(tool, tmp_path):
    (image,) = read_marks(saved(tmp_path, SQUARES[tool]))
    write_image(tmp_path / "a 1.png", RGB)
    write_image(tmp_path / "a 1_depth.png", RGB[..., 0])
    assert np.array_equal(ImageFinder(tmp_path).read(image), RGB)
    found = MarkPainter(["wall", "dock"])(image, RGB) == 1
    assert (found & SQUARE).sum() / (found | SQUARE).sum() > (0.99 if "mask" in tool else 0.88)


@pytest.mark.parametrize("tool", BOXES)
def test_every_format_gives_the_same_box(tool, tmp_path):
    (image,) = read_marks(saved(tmp_path, BOXES[tool]))
    assert image.marks[0].kind == "box"
    corners = image.marks[0].points / image.size * (60, 40)
    np.testing.assert_allclose(corners, [[10, 8], [30, 28]], atol=0.01)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"bad.json": '{"shapes": ['}, "bad.json: it is damaged"),
        ({"bad.json": labelme(points=[[1, 2]])}, "bad.json: a polygon of 'Dock' has only 1"),
        ({"bad.json": labelme(label=" ")}, "bad.json: a polygon has no class name"),
        ({"bad.json": coco(category_id=9)}, "bad.json: .*category_id 9"),
        ({"bad.json": coco(segmentation={"size": [40, 60], "counts": [5]})}, "do not add up"),
        ({"bad.xml": "<annotations><track/></annotations>"}, "bad.xml: it is CVAT for video"),
        ({"bad.txt": "0 10 8 20 20", "classes.txt": "dock"}, "bad.txt, line 1: .*from 0 to 1"),
        (
            {"bad.txt": "2 .5 .5 .1 .1", "classes.txt": "dock"},
            "bad.txt, line 1: there is no class 2",
        ),
        ({"bad.txt": "0 .5 .5 .1 .1"}, "bad.txt has no class names"),
        ({"bad.txt": "dock .5 .5 .1 .1", "classes.txt": "dock"}, "bad.txt, line 1: .*'dock'"),
        ({"bad.txt": "0,.5,.5,.1,.1", "classes.txt": "dock"}, "bad.txt, line 1"),
        ({"bad.txt": "0 .5\n0 .5 .5 .1 .1", "classes.txt": "dock"}, "bad.txt, line 1"),
        ({"other.json": {"fx": 1}}, "holds no marks"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(files, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_marks(saved(tmp_path / "marks", files))


def test_marks_of_another_image_are_refused(tmp_path):
    (image,) = read_marks(saved(tmp_path, SQUARES["labelme"]))
    with pytest.raises(ValueError, match="marks an image of 60x40, but .* is 40x40"):
        MarkPainter(["dock"])(image, RGB[:, :40])


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=6) | st.dictionaries(st.sampled_from(["size", "counts"]), inner)
    ),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(["points", "label", "shape_type", "segmentation", "bbox", "image_id"]), JSON)
def test_any_value_gives_marks_or_a_refusal(tmp_path_factory, key, value):
    content = (labelme if key in ("points", "label", "shape_type") else coco)(**{key: value})
    with suppress(ValueError):
        (image,) = read_marks(saved(tmp_path_factory.getbasetemp() / "any", {"a.json": content}))
        assert all(np.isfinite(mark.points).all() and mark.label for mark in image.marks)


def test_a_folder_with_marks_is_a_data_set(tmp_path):
    for kind, image in (("rgb", RGB), ("depth", np.full((40, 60), 1500, np.uint16))):
        (tmp_path / kind).mkdir()
        for name in ("a 1", "unmarked"):
            write_image(tmp_path / kind / f"{name}.png", image)
    dataset = open_dataset(
        saved(tmp_path, {"annotations/x.json": SQUARES["coco runs"]["all.json"]}), "train"
    )
    assert (dataset.label_set.names, len(dataset)) == (("background", "dock"), 1)
    assert np.array_equal(dataset[0].labels, SQUARE)


def test_sam_finds_a_thing_from_a_box_or_a_point(tmp_path):
    rgb = np.full((40, 60, 3), 220, np.uint8)
    disc = np.hypot(*np.ogrid[-17.5:22, -19.5:40]) < 10
    rgb[disc], rgb[10:30, 40:55] = (200, 30, 30), (30, 30, 200)
    content = BOXES["labelme"]["a.json"]
    point = {"label": "box", "points": [[47, 20]], "shape_type": "point"}
    (image,) = read_marks(
        saved(tmp_path, {"a.json": content | {"shapes": [*content["shapes"], point]}})
    )
    labels = MarkPainter(["dock", "box"])(image, rgb)
    assert ((labels == 0) == disc).mean() > 0.98
    assert ((labels == 1) == (rgb[..., 2] == 200)).mean() > 0.98


def test_a_yolo_export_keeps_its_splits_and_each_images_own_marks(tmp_path):
    """Roboflow's names differ only in a hash, and a recording's folder has other text files."""
    names = ["train/camera_jpg.rf.1a", "train/camera_jpg.rf.2b", "val/camera_jpg.rf.3c"]
    files = {f"labels/{name}.txt": YOLO_POLYGON for name in names}
    saved(tmp_path, files | {"classes.txt": "0 cat\n1 dock", "times.txt": "1.5 a b c d"})
    for kind, image in (("images", RGB), ("depth", np.full((40, 60), 1500, np.uint16))):
        for name in names:
            (tmp_path / kind / name).parent.mkdir(parents=True, exist_ok=True)
            write_image(tmp_path / kind / f"{name}.png", image)
    assert [len(open_dataset(tmp_path, split)) for split in ("train", "val")] == [2, 1]
    first, _ = read_marks(tmp_path / "labels/train")
    assert first.marks[0].label == "dock"
    assert ImageFinder().find(first) == tmp_path / "images" / f"{names[0]}.png"


def test_slivers_in_a_coco_file_are_passed_over(tmp_path):
    content = coco(segmentation=[[1, 1, 2, 2], sum(CORNERS, [])], bbox=["10", "8", "20", "20"])
    content["annotations"] += coco(bbox=[5, 5, 0, 9])["annotations"]
    (image,) = read_marks(saved(tmp_path, {"a.json": content}))
    assert [mark.points.tolist() for mark in image.marks] == [CORNERS]


def test_subsets_of_a_cvat_project_may_share_an_images_name(tmp_path):
    entries, images = "", {"Train": RGB, "Test": ~RGB}
    for subset, rgb in images.items():
        (tmp_path / "images" / subset).mkdir(parents=True)
        write_image(tmp_path / "images" / subset / "0.png", rgb)
        line = '<polyline label="cable" points="1,1;9,9"/>'
        entries += f'<image name="0.png" subset="{subset}">{line}</image>'
    (tmp_path / "annotations.xml").write_text(f"<annotations>{entries}</annotations>")
    found = map(ImageFinder(tmp_path).read, read_marks(tmp_path))
    assert np.array_equal(list(found), list(images.values()))


@pytest.mark.parametrize("text", ["# dock\n0 .5 .5 .1 .1", "0.0e+00 5e-01 5e-01 1e-01 1e-01"])
def test_yolo_marks_are_found_however_they_start(text, tmp_path):
    classes = "2 pin plug\n1 inch pipe"
    (image,) = read_marks(saved(tmp_path, {"a.txt": text, "classes.txt": classes}))
    assert [mark.label for mark in image.marks] == ["2 pin plug"]


def test_other_text_files_beside_marks_are_passed_over(tmp_path):
    (image,) = read_marks(saved(tmp_path, {"a.json": labelme(), "camera.txt": "525 525 320 240 1"}))
    assert image.source.name == "a.json"


def test_a_mask_is_not_taken_for_the_marked_image(tmp_path):
    (image,) = read_marks(saved(tmp_path, {"2.txt": "0 .5 .5 .1 .1", "classes.txt": "dock"}))
    write_image(tmp_path / "2_mask.png", RGB)
    assert ImageFinder(tmp_path).read(image) is None
