import json
import unicodedata

import cv2
import numpy as np
import pytest
from PIL import Image

from urnet_ros.camera.depth import to_metres
from urnet_ros.data.folder_recording import open_pair
from urnet_ros.data.images import read_color, read_depth
from urnet_ros.data.label_images import read_labels
from urnet_ros.data.recording import ReadOptions
from urnet_ros.data.sources import open_recording


def put(path, number=0):
    """Write frame `number`: as its red, or as its depth above one metre."""
    path.parent.mkdir(parents=True, exist_ok=True)
    is_depth = "depth" in f"{path.parent.name}{path.name}".lower()
    pixels = (
        np.full((12, 16), 1000 + number, "u2")
        if is_depth
        else np.full((12, 16, 3), (number, 9, 9), "u1")
    )
    Image.fromarray(pixels).save(path, "PNG")
    return path


def numbers(recording):
    return [(x.rgb[0, 0, 0], x.depth[0, 0] - 1000) for x in recording.frames()]


@pytest.mark.parametrize(
    ("color", "depth"),
    [
        ("color/{}.png", "depth/{}.png"),
        ("RGB/rgb_{}.PNG", "Depth/depth_{}.png"),
        ("frame-{}.color.png", "frame-{}.depth.png"),
        ("color/{:04}.png", "depth/{}.png"),
        ("color/küche {}.png", unicodedata.normalize("NFD", "depth/küche {}.png")),
        ("rgb/1305031102.{:03}0.png", "depth/1305031102.{:03}1.png"),
        ("rgb/1305031{:03}000.png", "depth/1305031{:03}004.png"),
        ("rgb/1305031{:03}000000.png", "depth/1305031{:03}004000.png"),
        ("rgb/1305031{:03}000000000.png", "depth/1305031{:03}004000000.png"),
        ("hall_Color_1305031{:03}000.25.png", "hall_Depth_1305031{:03}004.5.png"),
    ],
)
def test_folders_as_people_name_them(tmp_path, color, depth):
    root = tmp_path / "my küche"
    for number in (9, 50, 100):
        put(root / color.format(number), number), put(root / depth.format(number), number)
    spare = put(root / color.format(200))
    (spare.parent / f"._{spare.name}").write_bytes(b"macOS")
    recording = open_recording(root)
    assert numbers(recording) == [(9, 9), (50, 50), (100, 100)]
    assert recording.summary()["unpaired_files"] == [color.format(200)]


def test_names_that_do_not_match_are_shown(tmp_path):
    put(tmp_path / "color/a.png"), put(tmp_path / "depth/b.png")
    with pytest.raises(ValueError, match="the first are a.png and b.png"):
        open_recording(tmp_path)


def test_a_depth_scale_gives_metres(tmp_path):
    put(tmp_path / "color/0.png"), put(tmp_path / "depth/0.png")
    frame = next(open_recording(tmp_path, ReadOptions(depth_scale=0.0002)).frames())
    assert frame.depth[0, 0] == pytest.approx(0.2)
    with pytest.raises(ValueError, match="0.0002 for TUM"):
        next(open_recording(tmp_path, ReadOptions(depth_scale=5000)).frames())


def test_a_calibration_that_shows_unaligned_depth_is_heeded(tmp_path):
    files = put(tmp_path / "color/0.png"), put(tmp_path / "depth/0.png")
    camera = {"width": 16, "height": 12, "fx": 10, "fy": 10, "cx": 7.5, "cy": 5.5}
    cameras = {"color": camera, "depth": camera | {"fx": 20, "fy": 20}}
    (tmp_path / "intrinsics.json").write_text(json.dumps(cameras), "utf-8-sig")
    for open_ in (lambda: open_recording(tmp_path), lambda: open_pair(*files, ReadOptions())):
        with pytest.raises(ValueError, match="not aligned"):
            open_()
    cameras["depth_to_color"] = np.eye(4).tolist()
    (tmp_path / "intrinsics.json").write_text(json.dumps(cameras))
    assert next(open_recording(tmp_path).frames()).depth[6].tolist() == [0] * 4 + [1] * 8 + [0] * 4


def test_another_programs_intrinsics_file_does_not_stop_the_work(tmp_path, caplog):
    put(tmp_path / "color/0.png"), put(tmp_path / "depth/0.png")
    (tmp_path / "intrinsics.json").write_text("[[600, 0, 320], [0, 600, 240], [0, 0, 1]]")
    assert numbers(open_recording(tmp_path)) == [(0, 0)]
    assert "intrinsics.json is ignored" in caplog.text


def test_a_picture_of_depth_names_the_file_its_shape_and_the_format_expected(tmp_path):
    with pytest.raises(ValueError, match=r"a.png: depth is uint8 of shape \(12, 16, 3\).*16-bit"):
        read_depth(put(tmp_path / "color/a.png"))
    with pytest.raises(ValueError, match="a.png: .*swapped"):
        open_pair(put(tmp_path / "depth/a.png"), tmp_path / "color/a.png", ReadOptions())


def test_float_depth_in_tiff_and_npy(tmp_path):
    metres = np.full((3, 4), 2.5, np.float32)
    cv2.imwrite(str(tmp_path / "a.tiff"), metres)
    np.save(tmp_path / "a.npy", metres.astype(float)[..., None])
    for name in ("a.tiff", "a.npy"):
        assert np.array_equal(read_depth(tmp_path / name), metres)


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA"])
def test_labels_keep_their_ids_however_they_were_saved(tmp_path, mode):
    ids = np.uint8([[0, 1, 2]])
    image = Image.fromarray(ids).convert(mode)
    if mode == "P":
        image.putpalette([200, 0, 0, 0, 200, 0, 0, 0, 200])
    image.save(tmp_path / "a.png")
    assert np.array_equal(read_labels(tmp_path / "a.png"), ids)


def test_float_millimetres_are_refused_after_a_blind_first_frame(tmp_path):
    (tmp_path / "depth").mkdir()
    for number, depth in enumerate([np.nan, 1500.0]):
        put(tmp_path / f"color/{number}.png")
        np.save(tmp_path / f"depth/{number}.npy", np.full((12, 16), depth, "f4"))
    with pytest.raises(ValueError, match="looks like millimetres"):
        list(open_recording(tmp_path).frames())


def test_depth_has_the_unit_that_dataset_yaml_states(tmp_path):
    pair = put(tmp_path / "color/0.png"), put(tmp_path / "depth/0.png")
    (tmp_path / "dataset.yaml").write_text("depth_scale: 0.0002")
    for recording in (open_recording(tmp_path), open_pair(*pair, ReadOptions())):
        assert next(recording.frames()).depth[0, 0] == pytest.approx(0.2)
    (tmp_path / "dataset.yaml").write_text("depth: relative")
    with pytest.raises(ValueError, match="has no unit"):
        open_recording(tmp_path)
    stated = open_recording(tmp_path, ReadOptions(depth_scale=0.001))
    assert next(stated.frames()).depth[0, 0] == pytest.approx(1)


def test_a_stray_picture_does_not_stop_pairing_by_time(tmp_path):
    for number in (1, 2):
        put(tmp_path / f"rgb/130503110{number}.10.png", number)
        put(tmp_path / f"depth/130503110{number}.11.png", number)
    put(tmp_path / "rgb/preview.png")
    recording = open_recording(tmp_path)
    assert numbers(recording) == [(1, 1), (2, 2)]
    assert recording.summary()["unpaired_files"] == ["rgb/preview.png"]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("a.tiff", dtype) for dtype in ("f8", "i4")),
        ("a.pfm", "f4"),
        *(("a.npy", dtype) for dtype in ("i4", "i8", "u4", ">u2", ">f4", "f2")),
    ],
)
def test_depth_of_any_number_type_gives_the_same_metres(tmp_path, name, dtype):
    metres = np.repeat([[1.5], [2.25], [3]], 4, axis=0).repeat(16, axis=1)
    stored = (metres if "f" in dtype else 1000 * metres).astype(dtype)
    put(tmp_path / "color/a.png")
    (path := tmp_path / "depth" / name).parent.mkdir()
    np.save(path, stored) if path.suffix == ".npy" else cv2.imwrite(str(path), stored)
    assert np.allclose(to_metres(next(open_recording(tmp_path).frames()).depth), metres)


@pytest.mark.parametrize(("name", "format_"), [("a.EXR", "OpenEXR"), ("a.npz", "NumPy archive")])
def test_a_format_that_is_not_read_is_named(tmp_path, name, format_):
    pair = put(tmp_path / "color/a.png"), put(tmp_path / "depth" / name)
    for open_ in (lambda: open_recording(tmp_path), lambda: open_pair(*pair, ReadOptions())):
        with pytest.raises(ValueError, match=f"{name}: it is .*{format_}.*16-bit PNG"):
            open_()


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_jpeg_is_turned_as_tagged(tmp_path, make_frame, orientation, turns):
    rgb, depth = make_frame()
    pair, exif = (tmp_path / "color.jpg", tmp_path / "depth.png"), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(rgb, turns)).save(pair[0], exif=exif, quality=95)
    Image.fromarray(depth).save(pair[1])
    assert np.allclose(next(open_pair(*pair, ReadOptions()).frames()).rgb, rgb, atol=12)
    if turns != 2:
        Image.fromarray(np.rot90(depth, turns)).save(pair[1])
        with pytest.raises(ValueError, match=f"color.jpg: its EXIF orientation {orientation}"):
            open_pair(*pair, ReadOptions())


def test_intrinsics_are_read_in_any_letter_case(tmp_path):
    put(tmp_path / "color/0.png"), put(tmp_path / "depth/0.png")
    camera = {"Width": 16, "Height": 12, "FX": 10, "FY": 10, "cx": 7.5, "cy": 5.5}
    cameras = {"Colour": camera, "Depth": camera | {"FX": 20, "FY": 20}}
    (tmp_path / "Intrinsics.JSON").write_text(json.dumps(cameras))
    with pytest.raises(ValueError, match="not aligned"):
        open_recording(tmp_path)


def test_12_bit_colour_in_a_16_bit_file(tmp_path, make_frame):
    rgb = make_frame()[0]
    cv2.imwrite(str(tmp_path / "a.png"), rgb[..., ::-1].astype("u2") << 4)
    assert np.array_equal(read_color(tmp_path / "a.png"), rgb)
