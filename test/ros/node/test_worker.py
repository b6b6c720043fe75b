import queue
import threading

import pytest

from urnet_ros.ros.node.worker import LatestOnlyWorker, RateLimit


def test_the_newest_item_wins():
    seen, go = queue.Queue(), threading.Event()
    worker = LatestOnlyWorker(lambda item: (seen.put(item), go.wait()))
    worker.submit(1)
    assert seen.get(timeout=60) == 1
    for item in (2, 3, 4):
        worker.submit(item)
    assert worker.busy_for > 0
    go.set()
    assert (seen.get(timeout=60), worker.replaced) == (4, 2)
    assert worker.stop(60)


def test_an_error_is_kept_and_a_hang_is_told():
    entered, go = threading.Event(), threading.Event()
    worker = LatestOnlyWorker(lambda item: (entered.set(), go.wait(), 1 / item))
    worker.submit(0)
    assert entered.wait(60)
    assert not worker.stop(0)
    go.set()
    assert worker.stop(60)
    assert isinstance(worker.error, ZeroDivisionError)


@pytest.mark.parametrize(("rate", "expected"), [(0, 300), (1, 10), (20, 200), (30, 300), (50, 300)])
def test_the_rate_limit_gives_the_rate_asked_for(rate, expected):
    limit = RateLimit()
    passed = sum(limit.allows(rate, n / 30 + n % 2 / 500) for n in range(300))
    assert passed == pytest.approx(expected, abs=1)
