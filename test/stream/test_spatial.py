"""The ground, obstacles and objects, in rooms of boxes whose geometry is known."""

import gc
import math
import weakref
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.encode import header_fields
from urnet_ros.camera.frame import Frame
from urnet_ros.camera.pairing import SECOND
from urnet_ros.data.bags.message_types import serialize, typestore
from urnet_ros.evaluation.scores import Scores
from urnet_ros.labels.label_set import UNLABELLED, LabelSet, nyu40
from urnet_ros.labels.segmentation import Segmentation
from urnet_ros.stream import spatial
from urnet_ros.stream.outputs import OUTPUTS
from urnet_ros.stream.scene import Scene
from urnet_ros.stream.spatial_options import SpatialOptions
from urnet_ros.stream.terrain import RAISED
from urnet_ros.utils.resources import resource

WALL, FLOOR, CHAIR, PERSON = nyu40().ids(["wall", "floor", "chair", "person"])
CAMERA = Calibration(320, 240, 260.0, 260.0, 159.5, 119.5)
IN_METRES = ("drivable", "obstacles", "free_space", "objects", "markers")


# A box is its label and its limits to the right, ahead and up, from the floor below the camera.
def floor(start=-9.0, end=9.0, top=0.0):
    return FLOOR, (-9, 9), (start, end), (-9, top)


def wall(ahead=5.0):
    return WALL, (-9, 9), (ahead, 9), (-9, 9)


def person(right=0.0, ahead=2.5):
    return PERSON, (right - 0.22, right + 0.22), (ahead, ahead + 0.2), (0, 1.2)


ROOM = floor(), wall()


class View:
    """What a camera sees of some boxes."""

    def __init__(self, *boxes, height=0.6, tilt=12.0, roll=0.0, camera=CAMERA):
        a, b = math.radians(tilt), math.radians(roll)
        pitch = [[1, 0, 0], [0, -math.sin(a), math.cos(a)], [0, -math.cos(a), -math.sin(a)]]
        spin = [[math.cos(b), math.sin(b), 0], [-math.sin(b), math.cos(b), 0], [0, 0, 1]]
        self.turn, self.origin = np.array(pitch) @ spin, np.array([0, 0, height])
        x, y = camera.rays()
        rays = np.dstack([x, y, np.ones_like(x)]) @ self.turn.T + 1e-9
        depth, self.labels = np.full(x.shape, 30.0), np.zeros(x.shape, np.uint8)
        for label, *limits in boxes:
            low, high = ((corner - self.origin) / rays for corner in np.transpose(limits))
            enter, leave = np.minimum(low, high).max(2), np.maximum(low, high).min(2)
            hit = (enter > 0) & (enter < leave) & (enter < depth)
            depth[hit], self.labels[hit] = enter[hit], label
        self.world, self.camera = rays * depth[..., None] + self.origin, camera
        noise = np.random.default_rng(0).normal(0, 0.001, depth.shape) * depth**2
        self.depth = (depth + noise).astype(np.float32)
        self.confidence = np.full(x.shape, 230, np.uint8)
        self.rgb = np.zeros((*x.shape, 3), np.uint8)

    def placed(self, points):
        if isinstance(points, np.ndarray):
            points = np.stack([points[axis] for axis in "xyz"], 1)
        return points @ self.turn.T + self.origin


def play(views, fps=10, rotation=0, **options):
    tracker = spatial.SpatialTracker(nyu40(), SpatialOptions(**options), rotation)
    for index, x in enumerate(views):
        frame = Frame(
            x.rgb, x.depth, x.camera, stamp=SECOND + (index * SECOND // fps if fps else 0)
        )
        yield Scene(frame, Segmentation(x.labels, x.confidence), nyu40(), spatial=tracker)


def last(*views, **options):
    scenes = list(play(views, **options))
    scenes[-1].ground()  # while the earlier ones are held, which it then takes too
    scenes[-1].objects()
    return scenes[-1]


@pytest.mark.parametrize("roll", [0, 20, 90, -90, 175])
@pytest.mark.parametrize("lens", [(), (-0.2, 0.05, 0, 0)])
def test_the_ground_is_found_however_the_camera_is_mounted(roll, lens):
    view = View(*ROOM, person(), roll=roll, camera=replace(CAMERA, distortion=lens))
    scene = last(view)
    ground = scene.ground()
    assert ground.height == pytest.approx(0.6, abs=0.005)
    assert (ground.tilt, ground.roll) == pytest.approx((12, roll), abs=0.3)
    assert scene.drivable()[view.labels == FLOOR].mean() > 0.95 * 255
    assert not scene.drivable()[view.labels != FLOOR].any()
    (found,) = scene.objects()
    assert view.placed(found.centre) == pytest.approx([0, 2.5, 0.62], abs=0.06)
    assert found.size[ground.vertical_axis] == pytest.approx(1.15, abs=0.08)


@pytest.mark.parametrize("edge", [1.1, 2.0])
@pytest.mark.parametrize("top", [0.05, -0.05, -0.1, -0.18])
def test_nothing_is_drivable_beyond_a_step_or_a_drop(top, edge):
    view = View(floor(end=edge), floor(edge, top=top), wall())
    scene, ahead = last(view), view.world[..., 1]
    assert scene.ground().height == pytest.approx(0.6, abs=0.01)
    assert scene.drivable()[ahead > edge + 0.02].mean() < 0.01 * 255
    assert scene.drivable()[ahead < edge - 0.15].mean() > 0.95 * 255


@pytest.mark.parametrize(("top", "marked_at"), [(0.06, 0.05), (-0.1, RAISED), (-1, RAISED)])
def test_steps_and_drops_are_marked_at_their_edge_and_clearing_stops_there(top, marked_at):
    view = View(floor(end=1.5), floor(1.5, top=top), wall())
    scene = last(view)
    marks, free = view.placed(scene.obstacles()), view.placed(scene.free_space())
    edge = marks[marks[:, 1] < 1.6]
    assert edge[:, 1].min() == pytest.approx(1.5, abs=0.05)
    assert np.median(edge[:, 2]) == pytest.approx(marked_at, abs=0.02)
    assert np.ptp(edge[:, 0]) > 1.5 > 20 * np.diff(np.sort(edge[:, 0])).max()
    assert free[:, 1].max() < 1.6
    assert np.abs(free[:, 2]).max() < 0.01


def costmap(views):
    """Clear and mark as Nav2's obstacle layer does, with the shipped configuration.

    Gives the metres ahead of each lethal cell, after each view.
    """
    parameters = yaml.safe_load((resource("config") / "consumers/nav2_obstacles.yaml").read_text())
    layer = parameters["local_costmap"]["local_costmap"]["ros__parameters"]["camera_layer"]
    marks, clears, grid = layer["obstacles"], layer["free_space"], np.zeros((200, 200), np.uint8)

    def cell(xy):
        return tuple(int(x) for x in np.floor(xy / 0.05) + 100)

    def within(source, points):
        low, high = source["min_obstacle_height"], source["max_obstacle_height"]
        return [(x[:2], np.hypot(*x[:2])) for x in points if low <= x[2] <= high]

    for view, scene in zip(views, play(views), strict=True):
        for xy, distance in within(clears, view.placed(scene.free_space())):
            limits = clears["raytrace_min_range"], min(distance, clears["raytrace_max_range"])
            cv2.line(grid, *(cell(xy * x / distance) for x in limits), 0)
        for xy, distance in within(marks, view.placed(scene.obstacles())):
            if distance < marks["obstacle_max_range"]:
                grid[cell(xy)[::-1]] = 1
        yield (np.nonzero(grid)[0] - 99.5) * 0.05


def test_a_costmap_forgets_who_has_left_and_keeps_a_drop():
    stairs = floor(end=2.02), floor(2.02, top=-0.18), wall()
    before, after = costmap([View(*stairs, person(0.3, 1.32)), View(*stairs)])
    assert before.min() == pytest.approx(1.32, abs=0.05)
    assert after.min() == pytest.approx(2.02, abs=0.06)
    assert np.count_nonzero(after < 2.1) > 40


def test_an_empty_floor_has_no_obstacle_and_is_cleared():
    view = View(floor())
    view.depth[200, 100:102] *= 0.5
    scene = last(view)
    assert not len(scene.obstacles())
    assert np.median(view.placed(scene.free_space())[:, 1]) > 4


def test_heights_and_the_range_are_options():
    mat, beam = (FLOOR, (-0.3, 0.3), (1.2, 1.6), (0, 0.05)), (WALL, (-1, 1), (3, 3.1), (1, 1.1))
    view = View(floor(), mat, beam)
    on_mat = (view.labels == FLOOR) & (view.world[..., 2] > 0.04)
    assert not last(view).drivable()[on_mat].any()
    assert last(view, obstacle_height=0.08).drivable()[on_mat].all()
    assert set(last(view).obstacles()["label"]) == {FLOOR, WALL}
    assert set(last(view, robot_height=0.8).obstacles()["label"]) == {FLOOR}
    assert set(last(view, obstacle_range=2.5).obstacles()["label"]) == {FLOOR}


@pytest.mark.parametrize("patch", [np.s_[:, 100:200], np.s_[:170]])
def test_a_reflection_is_neither_drivable_nor_an_obstacle(patch):
    view, mirrored = View(floor(), wall(2.5)), View(wall(2.5))
    view.depth[patch] = mirrored.depth[patch]
    scene = last(view)
    assert scene.ground().height == pytest.approx(0.6, abs=0.01)
    assert not scene.drivable()[patch][mirrored.world[patch][..., 2] < -0.08].any()
    assert view.placed(scene.obstacles())[:, 1].min() > 2.4


def test_a_floor_that_only_mirrors_a_wall_is_not_taken_to_be_upright():
    view = View(floor(), wall(2.5), height=0.35, tilt=-10)
    view.depth = View(wall(2.5), height=0.35, tilt=-10).depth
    ground = last(view).ground()
    assert ground is None or ground.tilt == pytest.approx(-10, abs=3)


def test_walls_steady_the_tilt_where_a_strip_of_floor_reads_as_a_slope():
    view = View(floor(), wall(2.3), height=1.0, tilt=2)
    is_floor = view.labels == FLOOR
    view.depth[is_floor] *= 1 + 0.12 * (2.3 - view.world[is_floor, 1])  # as time of flight does
    with_walls = last(view).ground().tilt
    view.labels[~is_floor] = UNLABELLED
    assert abs(with_walls - 2) < 0.6 * abs(last(view).ground().tilt - 2)


def test_a_mislabelled_table_top_does_not_become_the_ground():
    table = View(wall(), (FLOOR, (-0.1, 0.1), (1, 1.4), (0.3, 0.35)))
    assert last(*[View(*ROOM)] * 10, *[table] * 20, fps=4).ground().height > 0.59


@pytest.mark.parametrize("edge", [0.3, 0.9])
def test_a_lower_level_never_replaces_the_ground(edge):
    over_the_edge = View(floor(end=edge), floor(edge, top=-0.18), wall())
    scene = last(*[View(*ROOM)] * 10, *[over_the_edge] * 40, fps=4)
    assert scene.ground().height == pytest.approx(0.6, abs=0.01)
    assert not scene.drivable()[over_the_edge.world[..., 2] < -0.1].any()


def test_the_ground_follows_a_camera_that_rises_or_is_mounted_anew():
    rising = [View(*ROOM, height=0.6 + 0.02 * i) for i in range(6)]
    assert last(*rising).ground().height == pytest.approx(0.7, abs=0.01)
    moved = View(*ROOM, height=1.0, tilt=30)
    assert last(rising[0], moved).ground().height == pytest.approx(0.6, abs=0.01)
    assert last(rising[0], *[moved] * 8).ground().height == pytest.approx(1.0, abs=0.01)


def test_the_tilt_follows_a_robot_that_sways_while_it_sees_only_a_lower_level():
    ground = last(*[View(*ROOM)] * 3, View(floor(top=-0.18), wall(), tilt=16)).ground()
    assert (ground.height, ground.tilt / 100) == pytest.approx((0.6, 0.16), abs=0.005)


def test_a_blind_frame_has_nothing_drivable_but_keeps_its_obstacles():
    blind = View(*ROOM, person())
    blind.labels[:] = UNLABELLED
    scene = last(View(*ROOM), blind)
    assert not scene.drivable().any()
    assert blind.placed(scene.obstacles())[:, 1] == pytest.approx(2.5, abs=0.05)


def test_with_no_floor_in_sight_a_wall_is_still_an_obstacle():
    scene = last(View(wall(0.5)))
    assert scene.ground() is None
    assert len(scene.obstacles())
    assert not (scene.drivable().any() or len(scene.free_space()))


def test_a_ground_that_stays_missing_is_a_warning():
    warnings = []
    for scene in play([View(wall(0.5))] * 30 + [View(*ROOM)]):
        scene.drivable()
        warnings.append(scene.spatial.warning)
    assert [bool(x) for x in warnings] == [False] * 29 + [True, False]
    assert "no floor with depth" in str(warnings[-2])


def test_a_label_set_with_no_floor_is_a_warning_once_the_ground_is_asked_for():
    scene, classes = last(View(*ROOM)), LabelSet.from_names(["other", "shelf"])
    tracker = spatial.SpatialTracker(classes, SpatialOptions())
    scene = replace(scene, label_set=classes, spatial=tracker)
    assert not (scene.objects() or tracker.warning)
    assert not scene.drivable().any()
    assert "no class is a floor" in str(tracker.warning)


def test_with_no_floor_in_sight_the_rotation_says_which_way_people_stand():
    joined = (PERSON, (-0.2, 0.2), (2.5, 2.7), (0.6, 0.9))
    view = View(wall(), person(-0.35), person(0.35), joined, roll=90, tilt=0)
    found = sorted(view.placed(x.position)[0] for x in last(view, rotation=90).objects())
    assert found == pytest.approx([-0.35, 0.35], abs=0.08)


@pytest.mark.parametrize(
    "boxes",
    [
        [person(-0.2, 2.0), person(0.2, 2.7)],
        [person(-0.35), person(0.35), (PERSON, (-0.2, 0.2), (2.5, 2.7), (0.6, 0.9))],
    ],
)
def test_people_whose_masks_touch_come_apart(boxes):
    view = View(*ROOM, *boxes)
    found = sorted(view.placed(x.position)[:2].tolist() for x in last(view).objects())
    expected = [[np.mean(right), ahead[0]] for _, right, ahead, _ in boxes[:2]]
    np.testing.assert_allclose(found, expected, atol=0.08)


def test_what_is_seen_through_a_chair_stays_out_of_its_box():
    legs = [(CHAIR, (x, x + 0.06), (2, 2.05), (0, 0.9)) for x in (-0.25, 0.19)]
    view = View(floor(), wall(3), *legs, (CHAIR, (-0.25, 0.25), (2, 2.05), (0.7, 0.9)))
    rows, columns = np.nonzero(view.labels == CHAIR)
    view.labels[rows.min() : rows.max(), columns.min() : columns.max()] = CHAIR
    (chair,) = last(view).objects()
    assert chair.size == pytest.approx((0.5, 0.85, 0.05), abs=0.08)


def test_ids_hold_while_things_move_and_through_a_short_absence():
    views = [View(*ROOM, person(-0.8 + 0.1 * i), person(0.1 * i, 3.2)) for i in range(6)]
    views[3] = View(*ROOM)
    for scene in play(views):
        nearer, farther = sorted(scene.objects(), key=lambda x: x.position[2])
        assert (nearer.id, farther.id) == (1, 2)
    assert not last(*views, *[views[3]] * 3).objects()


def test_a_speck_or_one_wrong_frame_makes_no_object_and_no_nearest():
    def nearest(scene):
        return next(x.nearest for x in scene.summary() if x.id == PERSON)

    far, wrong, speck = View(*ROOM, person()), View(*ROOM, person(0, 1)), View(*ROOM, person())
    speck.labels[200:208, :8], speck.depth[200:208, :8] = PERSON, 0.5
    for scene in play([speck, speck, speck, wrong, far]):
        assert [x.id for x in scene.objects()] == [1]
        assert nearest(scene) > 2.2
    assert nearest(last(far, wrong, wrong)) < 1.1
    assert math.isnan(nearest(last(View(*ROOM), wrong)))
    assert [len(x.objects()) for x in play([View(*ROOM), *[wrong] * 3])] == [0, 0, 0, 1]


def test_an_unsure_thing_is_no_object():
    view = View(*ROOM, person())
    view.confidence[:] = 140
    assert not last(view, view, view).objects()
    assert last(view, object_score=0.5).objects()[0].score == pytest.approx(140 / 255)


def test_a_small_person_needs_a_higher_score():
    bag = View(*ROOM, (PERSON, (-0.15, 0.15), (1.2, 1.4), (0, 0.4)))
    whole = View(*ROOM, person())
    assert last(bag).objects()
    bag.confidence[:] = whole.confidence[:] = 185
    assert last(whole).objects()
    assert not last(bag).objects()


def test_results_do_not_depend_on_when_or_how_often_scenes_are_asked():
    def ask(scene):
        return scene.ground(), scene.objects(), scene.drivable().tobytes(), str(scene.summary())

    views = [View(*ROOM), *(View(*ROOM, person(0.1 * i), tilt=10 + i) for i in range(5))]
    expected = list(map(ask, play(views)))
    scenes = list(play(views))
    scenes[0].spatial.reset()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, scenes[::-1] * 2)) == expected[::-1] * 2


def test_a_scene_that_no_one_asks_costs_nothing_and_is_not_kept(monkeypatch):
    monkeypatch.setattr(spatial, "Samples", None)
    frames = []
    for scene in play([View(*ROOM)] * 10):
        assert not scene.mask().any()
        frames.append(weakref.ref(scene.segmentation))
    gc.collect()
    assert [x() is not None for x in frames] == [False] * 7 + [True] * 3
    assert set(scene.spatial.diagnostics().values()) == {""}


def test_one_wrong_frame_makes_no_object_even_if_it_is_the_first_to_be_asked():
    (scene,) = deque(play([*[View(*ROOM)] * 5, View(*ROOM, person())]), maxlen=1)
    assert not scene.objects()


def test_diagnostics_and_reports_give_the_mounting():
    scene, scores = last(View(*ROOM)), Scores(nyu40())
    scene.drivable()
    scores.add(scene.frame, scene.segmentation)
    for figures in scene.spatial.diagnostics(), scores.summary():
        assert float(figures["camera_height_m"]) == pytest.approx(0.6, abs=0.01)
        assert float(figures["camera_tilt_deg"]) == pytest.approx(12, abs=0.3)


def written(scene):
    header = header_fields(scene.frame.stamp, scene.frame.frame_id)
    return {
        x.name: typestore().deserialize_cdr(serialize(x.type, x.fields(scene), header), x.type)
        for x in OUTPUTS
        if x.name in IN_METRES
    }


def test_the_messages_hold_the_scenes_results():
    scene = last(View(*ROOM, person()))
    messages, (found,) = written(scene), scene.objects()
    (detection,) = messages["objects"].detections
    assert (detection.id, detection.results[0].hypothesis.class_id) == ("1", "person")
    assert detection.header == messages["objects"].header
    assert detection.bbox.size.y == found.size[1]
    removal, box, name = messages["markers"].markers
    assert (removal.action, box.type) == (box.DELETEALL, box.CUBE)
    assert (name.type, name.text) == (box.TEXT_VIEW_FACING, "person 1")
    assert (box.pose, box.header) == (detection.bbox.center, detection.header)
    assert (messages["obstacles"].height, messages["obstacles"].is_dense) == (1, True)
    assert 0 < messages["obstacles"].width == len(scene.obstacles()) < 200


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [(1, 1), (1, 900), (900, 1), (9, 16), (120, 160)])
@pytest.mark.parametrize("depth", [0, np.nan, np.inf, 1.0, 60.0, "random"])
def test_any_frame_gives_finite_outputs(size, depth):
    rng, view = np.random.default_rng(0), View(*ROOM)
    odd = View(camera=CAMERA.resized(*size[::-1]))
    odd.depth[:] = rng.uniform(0.1, 3, size) if depth == "random" else depth
    odd.labels[:] = np.where(np.indices(size)[1] < size[1] / 2, FLOOR, PERSON)
    for scene in last(odd), last(view, odd):
        assert written(scene)["drivable"].data.size == odd.depth.size
        for cloud in scene.obstacles(), scene.free_space():
            assert np.isfinite(view.placed(cloud)).all()


def test_without_a_calibration_the_error_says_so():
    scene = last(View(*ROOM))
    scene = replace(scene, frame=replace(scene.frame, calibration=None))
    for ask in scene.ground, scene.drivable, scene.obstacles, scene.objects:
        with pytest.raises(ValueError, match="needs the colour camera's calibration"):
            ask()


@pytest.mark.parametrize(("frames", "height"), [(4, 1.0), (30, 0.6)])
def test_a_cut_carries_nothing_over_but_a_settled_ground(frames, height):
    before, after = View(*ROOM, person()), View(floor(), wall(3.5), height=1.0)
    before.rgb[:120], after.rgb[120:] = 200, 200
    scene = last(*[before] * frames, after)
    assert scene.ground().height == pytest.approx(height, abs=0.01)
    assert not scene.objects()
    assert scene.summary() == last(after).summary()


def test_objects_leave_though_the_stamps_stand_still():
    there, gone = View(*ROOM, person()), View(*ROOM)
    counts = [len(x.objects()) for x in play([there] * 3 + [gone] * 10, fps=0)]
    assert (counts[2], counts[-1]) == (1, 0)
