import struct

import numpy as np
import pytest

from urnet_ros.data.recording import ReadOptions
from urnet_ros.data.sources import open_recording

COLOR, DEPTH = "/cam/color/image_raw", "/cam/depth/image_raw"
ALIGNED = "/cam/aligned_depth_to_color/image_raw"


def read(recorder, **reading):
    recording = open_recording(recorder.save(), ReadOptions(**reading))
    return recording, list(recording.frames())


def numbers(frames):
    return [(frame.rgb[0, 0, 0], frame.depth[0, 0] - 1000) for frame in frames]


def test_every_pair_is_given_and_the_rest_is_counted(recorder):
    bag = recorder().color(frames=range(10)).depth(frames=[0, 1, 4, 5, 6, 12], late=2_000_000)
    recording, frames = read(bag)
    assert numbers(frames) == [(i, i) for i in (0, 1, 4, 5, 6)]
    summary = recording.summary()
    assert (summary["pairs"], summary["unpaired_color"], summary["unpaired_depth"]) == (5, 5, 1)
    assert (summary["stamp_offset_ms"], summary["longest_gap_ms"]) == (2, 99)
    assert numbers(recording.frames(every=2)) == [(0, 0), (4, 4), (6, 6)]


def test_a_bag_that_loops_gives_both_laps(recorder):
    bag = recorder().color(frames=range(60)).depth(frames=range(50))
    bag.messages += [(time + 3 * 10**9, *rest) for time, *rest in bag.messages]
    _, frames = read(bag)
    assert numbers(frames) == [(i, i) for i in range(50)] * 2
    assert len({frame.name for frame in frames}) == 100


def test_a_stamp_offset_is_reported_and_can_be_corrected(recorder):
    path = recorder().color().depth(late=500_000_000).save()
    with pytest.raises(ValueError, match="500 ms after colour.*--depth-stamp-offset 0.500"):
        list(open_recording(path).frames())
    corrected = open_recording(path, ReadOptions(depth_stamp_offset=0.5))
    assert numbers(corrected.frames()) == [(i, i) for i in range(6)]


@pytest.mark.parametrize("early", [700, 132, 0])
def test_an_offset_that_pairs_the_wrong_frames_shows_in_the_recording_times(
    recorder, early, caplog
):
    bag = recorder().color(frames=range(90)).depth(frames=range(90), late=-early * 10**6)
    recording, _ = read(bag)
    assert recording.summary()["stamp_offset_ms"] == pytest.approx(-early)
    assert (f"--depth-stamp-offset {-early / 1000:.3f}" in caplog.text) == bool(early)


def test_compressed_topics_and_names_as_typed(recorder):
    bag = recorder().color(f"{COLOR}/compressed", encoding="rgb8; png compressed bgr8")
    bag.depth(f"{DEPTH}/compressedDepth", encoding="16UC1; compressedDepth png")
    _, frames = read(bag, color="cam/color/image_raw")
    assert numbers(frames) == [(i, i) for i in range(6)]


def test_a_realsense_bag_with_every_topic(recorder):
    bag = recorder().color().depth().depth(ALIGNED).depth("/cam/infra1/image_rect_raw")
    bag.color(f"{COLOR}/compressed", encoding="rgb8; png compressed bgr8").color("/urnet/overlay")
    bag.info("/cam/color/camera_info").info("/cam/aligned_depth_to_color/camera_info")
    recording, _ = read(bag.info("/cam/depth/camera_info", 20))
    assert recording.topics[:3] == (COLOR, ALIGNED, "/cam/color/camera_info")
    assert recording.calibration.fx == 30


def test_two_cameras_are_listed_and_naming_one_topic_settles_it(recorder):
    path = recorder().color().depth().color("/rear/color/image").depth("/rear/depth/image").save()
    with pytest.raises(ValueError, match=f"--color\n  {COLOR}\n  /rear/color/image"):
        open_recording(path)
    assert (
        open_recording(path, ReadOptions(color="/rear/color/image")).topics.depth
        == "/rear/depth/image"
    )


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        ("/cam/info", "/cam/info has the type sensor_msgs/msg/CameraInfo; expected .*Image or"),
        ("/typo", f"no messages on /typo\n  {COLOR}"),
        (DEPTH, "encoding 'rgb8'; expected 16UC1"),
        ("", f"no depth topic(.|\n)*{DEPTH}: the depth image has the encoding 'rgb8'"),
    ],
)
def test_a_wrong_depth_topic_is_named(recorder, depth, cause):
    with pytest.raises(ValueError, match=cause):
        read(recorder().color().color(DEPTH).info("/cam/info"), color=COLOR, depth=depth)


def test_depth_of_another_size_is_stretched_only_if_calibration_shows_the_same_view(recorder):
    bag = recorder().color().depth(size=(12, 16))
    with pytest.raises(ValueError, match="colour is 32x24, depth 16x12"):
        open_recording(bag.save("bare"))
    bag.info("/cam/color/camera_info").info("/cam/depth/camera_info", 15, (12, 16))
    assert read(bag)[1][0].depth.shape == (24, 32)


def test_unaligned_depth_is_refused_or_registered_through_tf_static(recorder):
    bag = recorder().color(frame_id="rgb").depth(frame_id="ir")
    bag.info("/cam/color/camera_info").info("/cam/depth/camera_info", 60)
    with pytest.raises(ValueError, match="not aligned to colour.*focal length 60"):
        open_recording(bag.save("bare"))
    # Both look along the base's x; the depth camera stands 0.2 m further forward.
    optical = (-0.5, 0.5, -0.5, 0.5)
    links = [
        bag.make(
            "geometry_msgs/TransformStamped",
            bag.header(0, "base"),
            child,
            bag.transform(x, optical),
        )
        for child, x in (("rgb", 0.0), ("ir", 0.2))
    ]
    bag.add("/tf_static", bag.make("tf2_msgs/TFMessage", links))
    recording, frames = read(bag)
    assert recording.summary()["depth_registered"]
    assert (frames[0].depth[12, 16], frames[0].depth[12, 2]) == (pytest.approx(1.2), 0)


def test_a_recent_viewer_recording_with_its_own_depth_unit(recorder):
    bag = recorder(ros1=True)
    color, depth = "/device_0/sensor_1/Color_0", "/device_0/sensor_0/Depth_0"
    bag.color(f"{color}/image/data").depth(f"{depth}/image/data", encoding="mono16")
    for stream, x in ((color, 0.02), (depth, 0.0)):
        bag.info(f"{stream}/info/camera_info").add(f"{stream}/tf/0", bag.transform(x))
    bag.add("/device_0/sensor_0/option/Depth Units/value", bag.make("std_msgs/Float32", 1e-4))
    first = next(open_recording(bag.save(tail=struct.pack("<f", 1e-4))).frames())
    assert first.depth[12, 16] == pytest.approx(0.1)
    assert np.flatnonzero(first.depth[12])[0] == pytest.approx(30 * 0.02 / 0.1, abs=1)


def test_the_real_viewer_recording_is_registered(shared_bags):
    (frame,) = open_recording(shared_bags / "ros1_realsense_sdk").frames()
    assert frame.depth.shape == (480, 640)
    assert (frame.depth > 0).mean() > 0.9
    whiteboard_pens, far_wall = frame.depth[240:260, 470:490], frame.depth[240:260, 100:120]
    assert np.median(whiteboard_pens) < 0.7 * np.median(far_wall)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ros1_image_transport", "several bags"),
        ("ros1_image_transport/raw.bag", "Unaligned depth"),
        ("ros1_image_transport/compressed.bag", "Unaligned depth"),
        ("ros1_image_transport/compressedDepth.bag", "no color topic"),
        ("ros1_t265_fisheye", "no depth topic"),
        ("ros2_mcap_talker", "no images among its 20 messages"),
        ("ros2_sqlite3_empty", "no images among its 0 messages"),
    ],
)
def test_real_bags_that_cannot_be_labelled_say_why(shared_bags, name, cause):
    with pytest.raises(ValueError, match=cause):
        open_recording(shared_bags / name)


@pytest.mark.parametrize("broken", [0, 3])
def test_a_bad_frame_stops_the_run_unless_skipping_is_asked_for(recorder, broken):
    bag = recorder().color().depth()
    bag.messages[broken][2].height = 100_000
    path = bag.save()
    with pytest.raises(ValueError, match="32x100000; expected 1 to 8192"):
        list(open_recording(path).frames())
    recording = open_recording(path, ReadOptions(skip_bad_frames=True))
    assert (len(list(recording.frames())), recording.summary()["skipped"]) == (5, 1)


def test_float_millimetres_need_a_scale(recorder):
    bag = recorder().color(frames=[0])
    bag.image(DEPTH, np.full((24, 32), 2000, "f4"), "32FC1")
    path = bag.save()
    with pytest.raises(ValueError, match="looks like millimetres.*--depth-scale.*0.001"):
        list(open_recording(path).frames())
    assert next(open_recording(path, ReadOptions(depth_scale=0.001)).frames()).depth[0, 0] == 2


def test_sparse_truth_that_was_recorded_afterwards(recorder, tmp_path):
    bag = recorder().color().depth()
    for i in (1, 4, 9):
        labels = np.tile(np.uint16([0, 1, 2, 2]), (24, 8))
        bag.image("/gt/image", labels, "mono16", i, time=2 * 10**18 + i)
    (tmp_path / "classes.txt").write_text("floor\nwall\n")
    recording, frames = read(
        bag, find_truth=True, ignore_id=0, truth_classes=tmp_path / "classes.txt"
    )
    assert [frame.truth is not None for frame in frames] == [i in (1, 4) for i in range(6)]
    assert frames[1].truth[0, :3].tolist() == [255, 0, 1]
    assert recording.truth_classes == ("floor", "wall")
    assert recording.summary()["unpaired_truth"] == 1


def test_a_change_of_resolution_and_of_calibration_is_followed(recorder):
    bag = recorder().color(frames=[0]).depth(frames=[0]).info("/cam/color/camera_info")
    bag.info("/cam/color/camera_info", 50, (18, 32))
    bag.messages[-1] = (bag.messages[0][0] + 1, *bag.messages[-1][1:])
    bag.image(COLOR, np.full((18, 32, 3), 99, "u1"), "rgb8", 1)
    bag.depth(frames=[1], size=(18, 32))
    assert [frame.calibration.fx for frame in read(bag)[1]] == [30, 50]
