from dataclasses import replace

import numpy as np
import pytest

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.frame import Frame
from urnet_ros.labels.label_set import UNLABELLED, nyu40
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.stream.outputs import LATCHED_OUTPUTS, OUTPUTS
from urnet_ros.stream.scene import Scene

FIELDS = {output.name: output.fields for output in (*OUTPUTS, *LATCHED_OUTPUTS)}


def make_scene(height=4, width=6, kind="millimetres"):
    rng = np.random.default_rng(0)
    depth = rng.permutation(height * width).reshape(height, width).astype(np.uint16) + 500
    holes = rng.random(depth.shape) < 0.2
    if kind == "metres":
        depth = np.where(holes, rng.choice([np.nan, np.inf, -np.inf, 0], depth.shape), depth / 1000)
        depth = depth.astype(np.float32)
    else:
        depth[holes] = 0
    labels = rng.choice([0, 1, 30, UNLABELLED], (height, width // 2)).astype(np.uint8).repeat(2, 1)
    result = Segmentation(labels, rng.integers(0, 256, depth.shape, np.uint8))
    rgb = rng.integers(0, 256, (height, width, 3), np.uint8)
    return Scene(Frame(rgb, depth, Calibration(width, height, 5.0, 7.0, 2.5, 1.0)), result, nyu40())


def with_frame(scene, **changes):
    return replace(scene, frame=replace(scene.frame, **changes))


def plain_xyz(scene):
    z = scene.frame.depth / (1000 if scene.frame.depth.dtype == np.uint16 else 1)
    z = np.where(np.isfinite(z) & (z > 0), z, np.nan)
    v, u = np.indices(z.shape)
    return np.stack([(u - 2.5) / 5 * z, (v - 1) / 7 * z, z], axis=-1)


@pytest.mark.parametrize("kind", ["millimetres", "metres"])
@pytest.mark.parametrize("size", [(4, 6), (150, 200)])
def test_point_v_times_width_plus_u_is_pixel_u_v(size, kind):
    scene = make_scene(*size, kind)
    cloud = FIELDS["points"](scene)
    assert (cloud["height"], cloud["width"]) == size
    assert cloud["data"].size == cloud["row_step"] * size[0]
    layout = {
        "names": [field["name"] for field in cloud["fields"]],
        "formats": [{2: "u1", 7: "<f4"}[field["datatype"]] for field in cloud["fields"]],
        "offsets": [field["offset"] for field in cloud["fields"]],
        "itemsize": cloud["point_step"],
    }
    points = cloud["data"].view(np.dtype(layout)).reshape(size)
    xyz = np.stack([points[axis] for axis in "xyz"], axis=-1)
    np.testing.assert_allclose(xyz, plain_xyz(scene), rtol=1e-5, atol=1e-6)
    assert (points["rgb"].view(np.uint32) == scene.frame.rgb @ [65536, 256, 1]).all()
    assert (points["label"] == scene.segmentation.labels).all()
    assert (points["confidence"] == scene.segmentation.confidence).all()


@pytest.mark.parametrize("kind", ["millimetres", "metres"])
def test_the_summary_is_that_of_the_plain_formulas(kind):
    scene = make_scene(150, 200, kind)
    summary = FIELDS["summary"](scene)["classes"]
    assert [found["name"] for found in summary] == ["wall", "floor", "person"]
    for found in summary:
        chosen = scene.segmentation.labels == found["id"]
        points = plain_xyz(scene)[chosen]
        assert found["share"] == pytest.approx(chosen.mean())
        assert np.nanmin(points[:, 2]) <= found["nearest"] < np.nanpercentile(points[:, 2], 2)
        assert list(found["centroid"].values()) == pytest.approx(np.nanmean(points, 0), rel=1e-4)


def test_the_summary_says_nan_for_what_it_cannot_know():
    scene = make_scene()
    blind = with_frame(scene, depth=np.zeros_like(scene.frame.depth)).summary()[0]
    assert np.isnan([blind.nearest, *blind.centroid]).all()
    uncalibrated = with_frame(scene, calibration=None).summary()[0]
    np.testing.assert_equal(uncalibrated[:3], scene.summary()[0][:3])
    assert np.isnan(uncalibrated.centroid).all()


def test_colours_are_exact_and_the_overlay_blends_them():
    scene = replace(make_scene(), overlay_opacity=0.25)
    colors = scene.label_set.palette[scene.segmentation.labels]
    assert (scene.color_labels == colors).all()
    assert not colors[scene.segmentation.labels == UNLABELLED].any()
    assert np.abs(scene.overlay() - (0.25 * colors + 0.75 * scene.frame.rgb)).max() <= 0.5


def test_the_mask_is_binary():
    scene = replace(make_scene(), mask_ids=(0, 30))
    assert (scene.mask() == 255 * np.isin(scene.segmentation.labels, [0, 30])).all()


def test_images_have_unpadded_rows_even_from_a_view():
    scene = make_scene()
    view = Segmentation(np.pad(scene.segmentation.labels, 1)[1:-1, 1:-1], scene.frame.rgb[..., 0])
    fields = FIELDS["labels"](replace(scene, segmentation=view))
    assert fields["step"] == 6
    assert fields["data"].tobytes() == scene.segmentation.labels.tobytes()


def test_the_masks_calibration_is_the_frames():
    scene = with_frame(make_scene(), calibration=Calibration(6, 4, 5.0, 5.0, 2.5, 1.5))
    info = FIELDS["mask/camera_info"](scene)
    assert (info["width"], info["height"]) == (6, 4)
    assert info["p"].tolist() == [5, 0, 2.5, 0, 0, 5, 1.5, 0, 0, 0, 1, 0]


def test_latched_outputs_name_the_ids():
    floor = {"id": 1, "name": "floor", "red": 88, "green": 208, "blue": 104}
    assert FIELDS["classes"](nyu40(), 0)["classes"][1] == floor
    info = FIELDS["label_info"](nyu40(), 0.5)
    assert (info["class_map"][1], info["threshold"]) == (
        {"class_id": 1, "class_name": "floor"},
        0.5,
    )
