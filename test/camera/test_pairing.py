import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from urnet_ros.camera.pairing import SECOND, Pairer

MS = SECOND // 1000
PERIOD = SECOND // 30
seeded = settings(derandomize=True, deadline=None, max_examples=100)


def run(colors, depths, pairer=None):
    """Feed (arrival, stamp, payload) frames in their order of arrival."""
    pairer = pairer or Pairer()
    events = [(*f, pairer.add_color) for f in colors] + [(*f, pairer.add_depth) for f in depths]
    events.sort(key=lambda event: event[0])
    return [pair for arrival, stamp, item, add in events for pair in add(stamp, item, arrival)]


def frames(numbers, period=PERIOD, offset=0, lag=0):
    return [(n * period + lag, n * period + offset, n) for n in numbers]


@seeded
@given(
    kept=st.tuples(*[st.sets(st.integers(0, 25))] * 2),
    rate=st.sampled_from([5, 15, 30]),
    offset=st.integers(-8 * MS, 8 * MS),
    lag=st.integers(-SECOND // 4, SECOND // 4),
)
def test_whatever_is_lost_every_whole_pair_is_found_and_no_other(kept, rate, offset, lag):
    period = SECOND // rate
    pairs = run(frames(sorted(kept[0]), period), frames(sorted(kept[1]), period, offset, lag))
    assert pairs == [(n, n) for n in sorted(kept[0] & kept[1])]


@seeded
@given(
    jump=st.integers(-1000, -8) | st.integers(1, 1000),
    lost=st.tuples(*[st.sets(st.integers(5, 39), max_size=8)] * 2),
    lag=st.integers(-PERIOD, PERIOD),
)
def test_a_jump_in_time_mismatches_nothing_and_output_resumes(jump, lost, lag):
    colors, depths = (
        [
            (n * PERIOD + delay, (2000 + n + jump * (n >= 20)) * PERIOD, n)
            for n in range(45)
            if n not in missing
        ]
        for missing, delay in zip(lost, (0, lag), strict=True)
    )
    pairs = run(colors, depths)
    assert all(pair.color == pair.depth for pair in pairs)
    assert pairs[-5:] == [(n, n) for n in range(40, 45)]


@seeded
@given(st.lists(st.tuples(st.booleans(), st.integers(-(2**62), 2**62))), st.booleans())
def test_the_next_good_pair_is_found_after_any_stamps(noise, color_first):
    pairer = Pairer()
    adds = [pairer.add_color, pairer.add_depth]
    for is_depth, stamp in noise:
        adds[is_depth](stamp, "noise")
    pairs = [add(777 * SECOND, "good", SECOND) for add in (adds if color_first else adds[::-1])]
    assert pairs[1][-1] == ("good", "good")


@pytest.mark.parametrize("stray", [0, 10**18])
def test_one_stray_stamp_costs_no_other_frame(stray):
    depths = frames(range(1, 12), lag=3 * PERIOD)
    depths[5] = (depths[5][0], stray, 6)
    assert run(frames(range(1, 12)), depths) == [(n, n) for n in range(1, 12) if n != 6]


def test_a_looping_bag_with_unpaired_frames_at_its_end():
    colors = [(i * PERIOD, i % 60 * PERIOD, i) for i in range(120)]
    pairs = run(colors, [frame for frame in colors if frame[2] % 60 < 50], Pairer(queue_size=10))
    assert len(pairs) == 100
    assert all(pair.color == pair.depth for pair in pairs)


def test_frames_left_by_a_stream_that_stalls_across_a_jump_are_not_paired():
    colors = [(i * PERIOD, i % 20 * PERIOD, i) for i in [*range(15), *range(20, 40)]]
    assert run(colors, frames(range(20))) == [(n, n) for n in range(15)]


def test_a_fast_camera_is_not_paired_with_its_neighbour():
    period = SECOND // 90
    pairs = run(frames(range(30), period), frames(set(range(30)) - {9}, period, lag=MS))
    assert pairs == [(n, n) for n in range(30) if n != 9]


def test_unsynchronised_streams_pair_from_their_first_frame():
    assert run(frames(range(9)), frames(range(9), offset=14 * MS)) == [(n, n) for n in range(9)]


def test_flush_pairs_a_recording_too_short_to_show_its_rate():
    pairer = Pairer()
    assert run(frames([0]), frames([0], offset=20 * MS), pairer) == []
    assert pairer.flush() == [(0, 0)]


def test_stuck_stamps_pair_by_arrival_in_bounded_memory():
    pairer = Pairer()
    colors, depths = ([(n * PERIOD, 0, n) for n in range(50) if n != lost] for lost in (7, 20))
    assert run(colors, depths, pairer) == [(n, n) for n in range(50) if n not in (7, 20)]
    assert pairer.color.repeats == 48
    assert len(pairer.color.waiting) + len(pairer.depth.waiting) <= 2


def test_a_stalled_stream_fills_no_memory():
    pairer = Pairer(queue_size=5)
    run(frames(range(100)), [], pairer)
    assert (len(pairer.color.waiting), pairer.unpaired) == (5, 100)


@pytest.mark.parametrize("offset", [50 * MS, -50 * MS, 200 * MS, 3600 * SECOND])
def test_an_offset_is_measured_and_corrected(offset):
    period = SECOND // 15
    streams = frames(range(40), period), frames(range(40), period, offset, lag=5 * MS)
    plain, corrected = Pairer(), Pairer(depth_offset=offset)
    run(*streams, plain)
    assert run(*streams, corrected) == [(n, n) for n in range(40)]
    assert plain.measured_offset() == corrected.measured_offset() == offset


@pytest.mark.parametrize("depths", [frames(range(90), lag=40 * MS), frames(range(70))])
def test_depth_that_comes_late_or_stalls_is_no_offset(depths):
    pairer = Pairer()
    run(frames(range(90)), depths, pairer)
    assert pairer.measured_offset() == 0


@pytest.mark.parametrize(
    ("numbers", "share"),
    [(range(30), 0), ([*range(15), *range(90, 105)], 0), ([n for n in range(45) if n % 3], 1 / 3)],
)
def test_losses_are_estimated_from_the_stamps(numbers, share):
    pairer = Pairer()
    run(frames(numbers), [], pairer)
    assert pairer.color.lost_share() == pytest.approx(share, abs=0.03)


def test_a_late_stamp_costs_only_one_pair():
    late = range(20, 300, 25)
    colors = [(t, stamp + 31 * MS * (n in late), n) for t, stamp, n in frames(range(300))]
    pairs = run(colors, frames(range(300), offset=3 * MS))
    assert len(pairs) == 300 - len(late)
    assert all(color == depth for color, depth in pairs if color not in late)
