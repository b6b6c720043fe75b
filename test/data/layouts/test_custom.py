import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from urnet_ros.camera.depth import to_metres
from urnet_ros.data.file_matching import frame_key
from urnet_ros.data.layouts import has_split, open_dataset
from urnet_ros.data.layouts.lists import read_classes

NAMES = ("floor", "dining table", "pallet")


@pytest.fixture
def make(tmp_path, frame, put):
    def make(color="rgb/{}.png", depth="depth/{}.png", labels="labels/{}.png", **texts):
        root = tmp_path / "my data"
        for name in ("1", "2", "3"):
            put(root / color.format(name), frame.rgb)
            put(root / depth.format(name), frame.mm)
            put(root / labels.format(name), frame.ids)
        for name, text in {"classes_txt": "\n".join(NAMES), **texts}.items():
            (root / name.replace("_", ".")).write_bytes(text.encode())
        return root

    return make


@pytest.mark.parametrize(
    "files",
    [
        ("rgb/{}.png", "depth/{}.png", "labels/{}.png"),
        ("Color/{}.JPG", "Depth/{}.PNG", "Masks/{}.png"),
        ("images/a b {}_rgb.jpeg", "depth/A B {}_depth.tif", "label/a b {}-label.png"),
        ("color/frame-{}.color.png", "depth/frame-{}.depth.npy", "gt/frame-{}.npy"),
        ("rgb/rgb{}.png", "depth/depth_{}.png", "labels/{}.png"),
        ("rgb/hall{}/7.png", "depth/hall{}/7.png", "labels/hall{}/7.png"),
        ("train/rgb/{}.png", "train/depth/{}.png", "train/labels/{}.png"),
        ("rgb/Training/{}.png", "depth/training/{}.png", "labels/train/{}.png"),
    ],
)
def test_files_pair_however_they_are_named(make, frame, files):
    root = make(*files)
    for clutter in ("._1.png", "Thumbs.db"):
        (root / files[0].format(1)).with_name(clutter).write_text("x")
    dataset = pickle.loads(pickle.dumps(open_dataset(root, "train")))
    assert (len(dataset), dataset.metric, dataset.label_set.names) == (3, True, NAMES)
    assert np.allclose(dataset[2].rgb, frame.rgb, atol=3)
    assert np.array_equal(dataset[2].depth, frame.mm)
    assert np.array_equal(dataset[2].labels, frame.ids)
    assert not has_split(root, "val")


@given(st.from_regex(r"[0-9]+(\.[0-9]+)?", fullmatch=True), st.text("0123456789", min_size=1))
@settings(derandomize=True, deadline=None)
def test_frames_with_other_numbers_never_pair(stem, more):
    assert frame_key(f"{stem}_rgb.jpg") == frame_key(f"depth-{stem}.PNG")
    if float(stem) != float(stem + more):
        assert frame_key(f"{stem}.png") != frame_key(f"{stem}{more}.png")
    assert frame_key(f"1.{more}5.png") != frame_key(f"1.0{more}5.png")


@pytest.mark.parametrize(
    "text",
    [
        "1\n3\n",
        "\ufeff1 \r\n\r\n# a note\r\n3\r\n",
        "1.png\n3.PNG",
        "rgb/1.png labels/1.png\nrgb/3.png\tlabels/3.png",
        'C:\\my data\\RGB\\1.png,x\n"/home/me/rgb/3.png"',
    ],
)
def test_a_list_chooses_the_frames(make, text):
    root = make(train_txt=text, test_txt="2")
    assert open_dataset(root, "train").names == ["1", "3"]
    assert open_dataset(root, "val").names == ["2"]
    assert has_split(root, "val")


def test_training_frames_never_stand_in_for_a_missing_split(make):
    with pytest.raises(ValueError, match="no split 'val'; it has train"):
        open_dataset(make(train_txt="1"), "val")


def test_frames_in_both_lists_are_reported(make, caplog):
    open_dataset(make(train_txt="1\n2", val_txt="2\n3"), "train")
    assert "val.txt has 1 training frames" in caplog.text


@pytest.mark.parametrize(
    ("text", "ignored", "stored"),
    [
        ("floor\ndining table\npallet", None, [0, 1, 2, 255]),
        ("\ufefffloor \r\n\r\n dining table\r\npallet\r\n\r\n", None, [0, 1, 2, 255]),
        ('floor;;\n"dining table";;\npallet;;\n;;', None, [0, 1, 2, 255]),
        ("floor\ndining table\npallet", [0], [1, 2, 3, 0]),
        ("Unlabeled\nfloor\ndining table\npallet", [0], [1, 2, 3, 0]),
        ("_background_\nfloor\ndining table\npallet", [0], [1, 2, 3, 0]),
        ("floor\ndining table\npallet\nvoid", [3], [0, 1, 2, 3]),
        ("floor\ndining table\npallet", [-1], [0, 1, 2, -1]),
        ("20: dining table\n10,floor\n300\tpallet\n255 void", None, [10, 20, 300, 255]),
        ("id,name\n0,floor\n1,dining table\n2,pallet", None, [0, 1, 2, 255]),
        ('"1.0","floor"\n2. dining table\n3) pallet', [0], [1, 2, 3, 0]),
        ("0 floor\n128 dining table\n255 pallet\n7 other", [7], [0, 128, 255, 7]),
    ],
)
def test_class_lists_give_the_right_ids(tmp_path, text, ignored, stored):
    (tmp_path / "classes.txt").write_bytes(text.encode())
    label_set, ids = read_classes(tmp_path / "classes.txt", ignored)
    assert label_set.names == NAMES
    assert ids(np.array(stored)).tolist() == [0, 1, 2, 255]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"classes_txt": "void\nfloor\npallet"}, r"classes.txt: is 'void' a class\?.*ignore_id: 0"),
        ({"classes_txt": "floor\nFloor\npallet"}, "classes.txt: the class 'floor' is listed twice"),
        ({"classes_txt": "floor, table, pallet"}, "classes.txt: it lists 1 classes"),
        ({"classes_txt": "\n".join(f"c{i}" for i in range(256))}, "256 classes; expected 2 to 255"),
        ({"classes_txt": "0 a\n0 b\n1 c"}, "classes.txt: two classes have the same id"),
        ({"classes_txt": "0 a\n1 b\nc"}, "classes.txt: the line 'c' has no id"),
        ({"classes_txt": "a,0\nb,1\nc,2"}, "classes.txt: expected a name, or an id and then"),
        ({"dataset_yaml": "ignore: 0"}, "dataset.yaml: ignore: Extra inputs.*ignore_id"),
        ({"dataset_yaml": "ignore_id: zero"}, "dataset.yaml: ignore_id.0: .*integer.*'zero'"),
        ({"dataset_yaml": "depth_scale: 1000"}, "dataset.yaml: depth_scale: .*equal to 1.*1000"),
        ({"train_txt": "1\n\n9"}, r"'9' \(.*train.txt, line 3\) has no image"),
        ({"train_txt": "\n"}, "no frames in its split 'train'"),
    ],
)
def test_a_faulty_text_file_is_named(make, texts, message):
    with pytest.raises(ValueError, match=message):
        open_dataset(make(**texts), "train")


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("depth/2.png", lambda f: np.dstack([f.grey] * 3), r"uint8 of shape \(12, 16, 3\).*16-bit"),
        ("depth/2.png", lambda f: f.grey.astype(np.uint16), "0 to exactly 255"),
        ("depth/2.png", lambda f: f.grey * np.uint16(257), "0 to exactly 65535"),
        ("depth/2.tif", lambda f: f.grey / np.float32(255), "0 to exactly 1"),
        ("depth/2.tif", lambda f: f.mm.astype(np.float32), "looks like millimetres"),
        ("depth/2.png", lambda f: f.mm[:6], "colour is 16x12, depth 16x6"),
        ("labels/2.png", lambda f: f.ids[:, :8], "is 8x12 but"),
        ("labels/2.png", lambda f: f.ids + 1, "holds the label 3.*ids 0 to 2.*ignore_id: 0"),
        ("labels/2.png", lambda f: f.ids + np.uint16(256), "holds the label 256"),
        ("labels/2.png", lambda f: f.rgb, "expected one channel of class ids"),
        ("labels/2.jpg", lambda f: f.ids, "JPEG"),
        ("labels/4.png", lambda f: f.ids, "has no image of the same name in .*rgb"),
        ("rgb/4.png", lambda f: f.rgb, "has no image of the same name in .*depth"),
    ],
)
def test_a_faulty_image_is_named(make, frame, put, file, spoil, message):
    root = make()
    (root / file).with_suffix(".png").unlink(missing_ok=True)
    put(root / file, spoil(frame))
    with pytest.raises(ValueError, match=f"{file}.*{message}"):
        open_dataset(root, "train").check()


def test_a_file_cut_short_is_named(make):
    path = make() / "rgb/3.png"
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ValueError, match="rgb/3.png"):
        open_dataset(path.parents[1], "train").check()


def test_two_files_for_one_frame_are_refused(make, frame, put):
    root = make()
    put(root / "rgb/1.jpg", frame.rgb)
    with pytest.raises(ValueError, match="1.jpg and .*1.png are the same frame"):
        open_dataset(root, "train")


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA", "I;16"])
def test_labels_are_read_as_editors_save_them(make, frame, mode):
    root = make()
    image = Image.fromarray(frame.ids).convert(mode)
    if mode == "P":
        image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    image.save(root / "labels/1.png")
    assert np.array_equal(open_dataset(root, "train")[0].labels, frame.ids)


def test_class_0_counts_and_an_absent_class_is_reported(make, caplog):
    counts = open_dataset(make(classes_txt="a\nb\nc\nforklift"), "train").check()
    assert counts.tolist() == [192, 192, 192, 0]
    assert "In 3 frames, no label has these classes: forklift" in caplog.text


@pytest.mark.parametrize("classes", ["floor\npallet", "0 floor\n255 pallet"])
@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_white_is_the_second_of_two_classes(make, frame, mode, classes):
    root = make(classes_txt=classes)
    for path in (root / "labels").iterdir():
        Image.fromarray(frame.ids > 0).convert(mode).save(path)
    assert open_dataset(root, "train").check().tolist() == [192, 384]


def test_white_is_ignored_where_the_second_class_has_its_id(make, frame, put):
    root = make(classes_txt="floor\npallet")
    for name, other in zip("123", (255, 255, 1), strict=True):
        put(root / f"labels/{name}.png", np.uint8(other) * (frame.ids > 0))
    assert open_dataset(root, "train").check().tolist() == [192, 128]


CVAT = "# label:color_rgb:parts:actions\nfloor:0,0,0::\ndining table:250,50,83::\npallet:9,9,9::\n"
MASK_COLORS = np.uint8([(0, 0, 0), (250, 50, 83), (9, 9, 9)])


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("labelmap.txt", CVAT),
        ("label_colors.txt", "0 0 0\tfloor\n250 50 83\tdining table\n9 9 9\tpallet"),
        ("class_dict.csv", "name,r,g,b\nfloor,0,0,0\ndining table, 250, 50, 83\npallet,9,9,9"),
    ],
)
def test_masks_in_colour_are_read_by_their_list(make, frame, file, text, mode):
    root = make(labels="SegmentationClass/{}.png")
    (root / file).write_text(text)
    mask = Image.fromarray((frame.ids + 1) % 3)  # The palette has an order of its own.
    mask.putpalette(np.roll(MASK_COLORS, 1, axis=0).tobytes())
    mask.convert(mode).save(root / "SegmentationClass/1.png")
    (root / "classes.txt").write_text("\n".join(NAMES[::-1]))
    assert np.array_equal(open_dataset(root, "train")[0].labels, 2 - frame.ids)
    (root / "classes.txt").unlink()
    dataset = open_dataset(root, "train")
    assert dataset.label_set.names == NAMES
    assert np.array_equal(dataset[0].labels, frame.ids)


def test_a_colour_that_no_class_has_is_named(make, frame, put):
    root = make(labelmap_txt=CVAT)
    put(root / "labels/1.png", frame.rgb)
    with pytest.raises(ValueError, match="1.png: no class has its colour 200,100,30"):
        open_dataset(root, "train")[0]


@pytest.mark.parametrize(
    "heading",
    ["name", "Classes", "class_name", "Labels:", "Warehouse classes", "Hall 3\n======", "Category"],
)
def test_a_heading_is_no_class(make, heading):
    root = make(classes_txt="\n".join([heading, *NAMES]), train_txt="file name\n1")
    dataset = open_dataset(root, "train")
    assert (dataset.label_set.names, dataset.names) == (NAMES, ["1"])


@pytest.mark.parametrize("first", ["door frame", "frame", "glass", "name tag", "object", "image"])
def test_a_first_class_is_no_heading(make, first):
    assert open_dataset(make(classes_txt=f"{first}\nb\nc"), "train").label_set.names[0] == first


def test_settings_give_the_ignore_id_and_the_depth_unit(make, frame):
    root = make(classes_txt="a\nb", dataset_yaml="\ufeffignore_id: 0\r\ndepth_scale: 2e-4\r\n")
    sample = open_dataset(root, "val")[0]
    assert sample.labels[::4, 0].tolist() == [255, 0, 1]
    assert np.allclose(to_metres(sample.depth), frame.mm / 5000)


def test_relative_depth_is_not_metric(make, frame, put):
    root = make(dataset_yaml="depth: relative")
    put(root / "depth/1.png", frame.grey)
    put(root / "depth/2.png", frame.rgb)
    dataset = open_dataset(root, "train")
    assert not dataset.metric
    assert np.allclose(dataset[0].depth, frame.grey / 255, atol=1e-3) and dataset[0].depth.all()
    with pytest.raises(ValueError, match="2.png: depth is a colour picture"):
        dataset[1]


def test_label40_counts_from_1(make):
    root = make(labels="label40/{}.png", classes_txt="wall\nfloor")
    assert open_dataset(root, "train")[0].labels[::4, 0].tolist() == [255, 0, 1]


def test_what_is_no_data_set_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a data set; expected the folders rgb"):
        open_dataset(tmp_path, "train")
    with pytest.raises(ValueError, match="there is no data set at"):
        open_dataset(tmp_path / "missing", "train")


def test_a_splits_folder_and_its_data_set_share_their_settings(make, frame):
    root = make("val/rgb/{}.png", "val/depth/{}.png", "val/labels/{}.png")
    for folder in (root, root / "val"):
        (folder / "dataset.yaml").write_text("depth_scale: 0.0005")
        for path in (root, root / "val"):
            assert np.allclose(to_metres(open_dataset(path, "val")[0].depth), frame.mm / 2000)
        (folder / "dataset.yaml").unlink()


def test_a_faulty_first_line_of_a_colour_list_is_no_heading(make):
    with pytest.raises(ValueError, match="labelmap.txt: expected a line .*'floor:n/a,0,0::'"):
        open_dataset(make(labelmap_txt=CVAT.replace(":0,", ":n/a,")), "train")
