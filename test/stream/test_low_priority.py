import os
import time

import pytest

from urnet_ros.stream import low_priority


@pytest.mark.parametrize(("idle_cores", "policy"), [(1, os.SCHED_IDLE), (0, os.SCHED_OTHER)])
def test_a_job_waits_for_idle_cores_only_where_there_are_some(monkeypatch, idle_cores, policy):
    monkeypatch.setattr(low_priority, "_idle_seconds", lambda: idle_cores * time.monotonic())
    worker = low_priority.LowPriorityWorker(lambda: None)
    time.sleep(0.05)
    assert worker.submit(lambda: os.sched_getscheduler(0)).result() == policy
    worker.shutdown(wait=True)
