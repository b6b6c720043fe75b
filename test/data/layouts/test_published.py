"""Each published layout, on a small copy."""

import numpy as np
import pytest

from urnet_ros.data.layouts import has_split, open_dataset
from urnet_ros.data.layouts.published.sunrgbd import read_sun_depth


def assert_frame(sample, frame, labels):
    assert np.allclose(sample.rgb, frame.rgb, atol=3)
    assert sample.labels.dtype == np.uint8
    assert np.array_equal(sample.labels, np.array(labels)[frame.ids])


def assert_relative(dataset, expected):
    assert not dataset.metric
    assert dataset[0].depth.dtype == np.float32 and dataset[0].depth.min() > 0
    assert np.allclose(dataset[0].depth, expected / 255, atol=0.02)


@pytest.fixture
def nyuv2(tmp_path, frame):
    h5py, io = pytest.importorskip("h5py"), pytest.importorskip("scipy.io")
    with h5py.File(tmp_path / "nyu_depth_v2_labeled.mat", "w", userblock_size=512) as file:
        file["images"] = [frame.rgb.T] * 3
        file["depths"] = [(index + frame.mm.T / 1000).astype(np.float32) for index in range(3)]
        file["labels"] = [np.array([0, 1, 894], np.uint16)[frame.ids.T]] * 3
    io.savemat(tmp_path / "splits.mat", {"trainNdxs": [[1], [3]], "testNdxs": [[2]]})
    io.savemat(tmp_path / "classMapping40.mat", {"mapClass": np.uint8([[40] + [1] * 892 + [2]])})
    return tmp_path


def test_nyuv2_mat_files(nyuv2, frame):
    assert open_dataset(nyuv2, "train").names == ["0000", "0002"]
    dataset = open_dataset(nyuv2 / "nyu_depth_v2_labeled.mat", "val")
    assert dataset.metric and dataset.label_set.names[1::38] == ("floor", "otherprop")
    assert_frame(dataset[0], frame, [255, 39, 1])
    assert np.allclose(dataset[0].depth, 1 + frame.mm / 1000)


@pytest.mark.parametrize("name", ["nyu_depth_v2_labeled.mat", "splits.mat", "classMapping40.mat"])
def test_a_download_cut_short_is_named(nyuv2, name):
    (nyuv2 / name).write_bytes((nyuv2 / name).read_bytes()[:140])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        open_dataset(nyuv2, "train").check()


@pytest.mark.parametrize(("labels", "classes"), [("Label", 40), ("labels", 37)])
def test_dformer_folders(tmp_path, frame, put, labels, classes):
    for split, name in [("train", "0"), ("test", "test_1")]:
        put(tmp_path / f"RGB/{name}.jpg", frame.rgb)
        put(tmp_path / f"Depth/{name}.png", np.dstack([frame.grey] * 3 + [frame.grey | 255]))
        put(tmp_path / f"{labels}/{name}.png", np.uint8([0, 1, classes])[frame.ids])
        (tmp_path / f"{split}.txt").write_text(f"RGB/{name}.jpg {labels}/{name}.png\n")
    dataset = open_dataset(tmp_path, "val")
    assert dataset.names == ["test_1"] and len(dataset.label_set.names) == classes
    assert_frame(dataset[0], frame, [255, 0, classes - 1])
    assert_relative(dataset, frame.grey)


@pytest.mark.parametrize("given", [".", "SUNRGBD"])
def test_raw_sunrgbd(tmp_path, frame, put, given):
    h5py, io = pytest.importorskip("h5py"), pytest.importorskip("scipy.io")
    scenes = ["kv2/kinect2data/000002", "xtion/sun3ddata/home/0000001"]
    paths = [f"/n/fs/sun3d/data/SUNRGBD/{scene}" for scene in scenes]
    for scene in scenes:
        put(tmp_path / f"SUNRGBD/{scene}/image/a.jpg", frame.rgb)
        put(tmp_path / f"SUNRGBD/{scene}/depth_bfx/b.png", frame.mm << 3)
    toolbox = tmp_path / "SUNRGBDtoolbox"
    for folder in ("Metadata", "traintestSUNRGBD"):
        (toolbox / folder).mkdir(parents=True)
    fields = [(name, object) for name in ("rgbpath", "rgbname", "depthname")]
    meta = np.array([(f"{path}//image/a.jpg", "a.jpg", "b.png") for path in paths], fields)
    io.savemat(toolbox / "Metadata/SUNRGBDMeta.mat", {"SUNRGBDMeta": meta})
    io.savemat(
        toolbox / "traintestSUNRGBD/allsplit.mat",
        {"alltrain": np.array(paths[:1], object), "alltest": np.array([paths[1] + "/"], object)},
    )
    with h5py.File(toolbox / "Metadata/SUNRGBD2Dseg.mat", "w") as file:
        references = file.create_dataset("SUNRGBD2Dseg/seglabel", (2, 1), h5py.ref_dtype)
        for row, last in enumerate([5.0, 37.0]):
            labels = np.array([0, 1, last])[frame.ids.T]
            references[row, 0] = file.create_dataset(f"#refs#/{row}", data=labels).ref

    dataset = open_dataset(tmp_path / given, "test")
    assert dataset.names == scenes[1:] and dataset.metric and len(dataset.label_set.names) == 37
    assert_frame(dataset[0], frame, [255, 0, 36])
    assert np.array_equal(dataset[0].depth, frame.mm)
    assert_frame(open_dataset(tmp_path / given, "train")[0], frame, [255, 0, 4])


def test_sun_depth_beyond_its_13_bits_is_far_not_near(tmp_path, put):
    put(tmp_path / "d.png", np.uint16([[0, 2500 << 3, (100 << 3) | 1]]))
    assert read_sun_depth(tmp_path / "d.png").tolist() == [[0, 2500, 8000]]


def test_deliver(tmp_path, frame, put):
    labels = np.dstack([np.uint8([255, 1, 25])[frame.ids], frame.grey, frame.grey])
    for place in ("fog/train/MAP_1", "sun/train/MAP_2", "fog/val/MAP_3"):
        put(tmp_path / f"img/{place}/045050_rgb_front.png", frame.rgb)
        put(tmp_path / f"depth/{place}/045050_depth_front.png", np.dstack([frame.grey] * 3))
        put(tmp_path / f"semantic/{place}/045050_semantic_front.png", labels)
    dataset = open_dataset(tmp_path, "train")
    assert (len(dataset), len(open_dataset(tmp_path, "val"))) == (2, 1)
    assert len(dataset.label_set.names) == 25
    assert_frame(dataset[0], frame, [255, 0, 24])
    assert_relative(dataset, frame.grey)


@pytest.mark.parametrize("given", [".", "ImageNet"])
def test_imagenet_with_depth(tmp_path, frame, put, given):
    for name in ("train/n01/a", "train/n02/b", "val/n02/c"):
        put(tmp_path / f"ImageNet/{name}.JPEG", frame.grey if "n01" in name else frame.rgb)
        put(tmp_path / f"Depth_ImageNet/{name}_depth.jpg", frame.grey[:6])
    dataset = open_dataset(tmp_path / given, "val")
    assert (dataset.task, dataset.label_set.names) == ("classification", ("n01", "n02"))
    assert dataset[0].labels == 1 and np.allclose(dataset[0].rgb, frame.rgb, atol=3)
    assert_relative(dataset, frame.grey)
    assert open_dataset(tmp_path / given, "train").check().tolist() == [1, 1]
    (tmp_path / "Depth_ImageNet/train/n02/b_depth.jpg").unlink()
    with pytest.raises(ValueError, match="b_depth.jpg"):
        open_dataset(tmp_path / given, "train").check()


def test_salient_object_benchmarks(tmp_path, frame, put):
    benchmarks = ["DES", "NJU2K", "NLPR", "SIP", "STERE"]
    for folder in ["TrainDataset", *(f"TestDataset/{name}" for name in benchmarks)]:
        put(tmp_path / folder / "RGB/1_left.jpg", frame.rgb)
        put(tmp_path / folder / "Depth/1_left.bmp", frame.grey[:6])
        put(tmp_path / folder / "GT/1_left.png", np.uint8([0, 90, 250])[frame.ids])
    for path, split in [(".", "train"), (".", "nlpr"), ("TestDataset/SIP", "val")]:
        dataset = open_dataset(tmp_path / path, split)
        assert dataset.task == "saliency"
        assert_frame(dataset[0], frame, [0, 0, 1])
        assert_relative(dataset, 255 - frame.grey)
    assert not has_split(tmp_path, "val")
    with pytest.raises(ValueError, match="it has train, DES, NJU2K, NLPR, SIP, STERE"):
        open_dataset(tmp_path, "val")


def test_real_files(real_data):
    corridor = read_sun_depth(real_data / "sunrgbd/open3d_sample/depth/sample.png")
    assert 1000 < np.median(corridor[corridor > 0]) < 5000
    assert open_dataset(real_data / "sod", "train").check().all()
    rooms = open_dataset(real_data / "nyuv2", "val")
    assert len(rooms) == 323 and rooms[0].labels[0, 0] == 255
