import sqlite3
from contextlib import closing

import pytest
import yaml
from mcap.reader import make_reader
from mcap.writer import IndexType, Writer

from urnet_ros.data.bags.reader import Bag
from urnet_ros.data.sources import open_recording

COUNTS = {
    "ros1_realsense_sdk": 135,
    "ros1_image_transport/raw.bag": 4,
    "ros1_image_transport/compressed.bag": 4,
    "ros1_image_transport/compressedDepth.bag": 1,
    "ros1_t265_fisheye": 50,
    "ros2_sqlite3_talker": 20,
    "ros2_mcap_talker": 20,
    "ros2_sqlite3_split": 6074,
    "ros2_mcap_split": 6074,
    "ros2_sqlite3_no_metadata": 3177,
    "ros2_mcap_no_metadata": 3177,
    "ros2_sqlite3_empty": 0,
    "ros2_sqlite3_zstd_file_split": 775,
    "ros2_sqlite3_zstd_file_split/file_compression_1.db3.zstd": 242,
    "ros2_sqlite3_zstd_message_split": 1127,
    "ros2_sqlite3_zstd_message_split/message_compression_0.db3": 380,
}


def pairs(path):
    return [(x.rgb[0, 0].tolist(), x.depth[0, 0]) for x in open_recording(path).frames()]


WHOLE = [([i, 100, 200], 1000 + i) for i in range(6)]


@pytest.mark.parametrize(("name", "count"), COUNTS.items())
def test_bags_that_others_recorded_give_every_message(shared_bags, name, count):
    bag = Bag(shared_bags / name)
    for topic in bag.topics.values() if bag.ros1 else ():
        bag.ros1.register(topic)
    records = list(bag.records(bag.topics))
    assert len(records) == bag.message_count == count
    assert all(x.message().data for x in records if x.topic == "/topic")


@pytest.mark.parametrize("has_metadata", [True, False])
@pytest.mark.parametrize("compression", ["NONE", "FILE", "MESSAGE"])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_every_storage_and_compression(recorder, storage, compression, has_metadata):
    path = recorder().color().depth().save(storage=storage, compression=compression)
    if not has_metadata:
        (path / "metadata.yaml").unlink()
    assert pairs(path.rename(path.with_name("run #2 at 50%25?"))) == WHOLE


def test_ros1(recorder):
    assert pairs(recorder(ros1=True).color().depth().save()) == WHOLE


def test_a_humble_bag_has_no_type_definitions(recorder):
    path = recorder().color().depth().save(storage="sqlite3")
    with closing(sqlite3.connect(path / "bag.db3")) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    assert pairs(path) == WHOLE


@pytest.mark.parametrize("options", [{"use_chunking": False}, {"index_types": IndexType.CHUNK}])
def test_mcap_without_its_optional_indexes(recorder, tmp_path, options):
    source = recorder().color().depth().save() / "bag.mcap"
    with source.open("rb") as old, (tmp_path / "plain.mcap").open("wb") as new:
        writer, channels = Writer(new, **options), {}
        writer.start("ros2")
        for schema, channel, message in make_reader(old).iter_messages():
            if channel.id not in channels:
                schema_id = writer.register_schema(schema.name, "", b"")
                channels[channel.id] = writer.register_channel(channel.topic, "cdr", schema_id)
            writer.add_message(channels[channel.id], message.log_time, message.data, 0)
        writer.finish()
    assert pairs(tmp_path / "plain.mcap") == WHOLE


@pytest.fixture
def split(recorder, tmp_path):
    """Six frames in the files 8 to 10, which sort wrongly as text; a pair spans each cut."""
    (tmp_path / "split").mkdir()
    for number, colors, depths in [(8, [0, 1], [0]), (9, [2, 3], [1, 2]), (10, [4, 5], [3, 4, 5])]:
        part = recorder().color(frames=colors).depth(frames=depths).save(f"part{number}")
        (part / f"part{number}.mcap").rename(tmp_path / "split" / f"run_{number}.mcap")
    return tmp_path / "split"


def test_split_files_are_one_bag(split):
    assert pairs(split) == WHOLE


def test_a_gap_in_the_split_is_refused(split):
    (split / "run_9.mcap").unlink()
    with pytest.raises(ValueError, match="file number 9 is missing"):
        pairs(split)


@pytest.mark.parametrize("kept", [0, 0.5, 0.9])
@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "zstd", "ros1"])
def test_a_file_cut_short_is_refused(recorder, kind, kept):
    options = {"zstd": {"compression": "FILE"}, "sqlite3": {"storage": kind}}.get(kind, {})
    path = recorder(kind == "ros1").color().depth().save(**options)
    file = path if path.is_file() else next(path.glob("bag.*"))
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(ValueError, match="damaged or cut short"):
        pairs(path)


def test_fewer_messages_than_the_metadata_lists_are_refused(recorder):
    path = recorder().color().depth().save(storage="sqlite3")
    with closing(sqlite3.connect(path / "bag.db3")) as database:
        database.executescript("DELETE FROM messages WHERE id > 9")
    with pytest.raises(ValueError, match="lists 12 messages, and its files hold 9"):
        pairs(path)


def test_messages_left_in_the_write_ahead_log_are_not_passed_over(recorder):
    file = recorder().color().depth().save(storage="sqlite3") / "bag.db3"
    with closing(sqlite3.connect(file)) as recording:
        recording.executescript("PRAGMA journal_mode=WAL; UPDATE messages SET timestamp=id")
        with pytest.raises(ValueError, match="wal_checkpoint"):
            pairs(file)


def test_a_missing_file_and_damaged_metadata_are_named(recorder):
    path = recorder().color().depth().save()
    metadata = yaml.safe_load((path / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"].append("bag_1.mcap")
    (path / "metadata.yaml").write_text(yaml.dump(metadata))
    with pytest.raises(ValueError, match="bag_1.mcap is missing"):
        pairs(path)
    (path / "metadata.yaml").write_text("")
    with pytest.raises(ValueError, match="metadata.yaml is damaged"):
        pairs(path)
