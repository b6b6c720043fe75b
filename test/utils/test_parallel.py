import threading
from itertools import count

import pytest

from urnet_ros.utils import parallel
from urnet_ros.utils.parallel import parallel_map, prefetch


def test_order_is_kept_and_an_error_arrives_in_its_place():
    results = parallel_map(lambda x: 60 // x, [1, 2, 3, 0, 5])
    assert [next(results) for _ in range(3)] == [60, 30, 20]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_an_endless_source_is_read_only_a_little_ahead_and_its_thread_ends():
    source, threads = count(), set(threading.enumerate())
    stream = prefetch(source, ahead=3)
    assert [next(stream) for _ in range(5)] == [0, 1, 2, 3, 4]
    stream.close()
    assert next(source) <= 5 + 3
    assert set(threading.enumerate()) <= threads


def test_progress_is_logged_where_there_is_no_terminal(monkeypatch, caplog):
    monkeypatch.setattr(parallel, "LOG_SECONDS", 0)
    with caplog.at_level("INFO", "urnet_ros"):
        assert list(parallel.with_progress("ab", 2, "Caching")) == ["a", "b"]
    assert caplog.messages == ["Caching: 1 of 2", "Caching: 2 of 2"]
