"""Run work so that it takes as little as it can from the frames."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

_NICENESS = 10  # about a tenth of a contended core
_MIN_IDLE = 0.1  # cores, since the job before


class LowPriorityWorker:
    """Runs one job at a time, and then rests for as long as the job used the processor.

    Jobs run only on idle cores, so that they delay nothing. On a processor too busy for that,
    they get a small share of it instead. Priorities need Linux, where each thread has its own.
    """

    def __init__(self, first_job: Callable[[], Any]) -> None:
        """`first_job`, such as loading a model, has that small share from the start."""
        self._shared = ThreadPoolExecutor(1, "guide", _set_priority, (False,))
        self._idle = ThreadPoolExecutor(1, "guide", _set_priority, (True,))
        self._latest, self._rest_until = self._shared.submit(first_job), 0.0
        self._last_submit = time.monotonic(), _idle_seconds()

    @property
    def is_free(self) -> bool:
        return self._latest.done() and time.monotonic() >= self._rest_until

    def submit(self, job: Callable[[], Any]) -> Future:
        # This is chosen beforehand, because a thread that starves may not raise its priority.
        before, self._last_submit = self._last_submit, (time.monotonic(), _idle_seconds())
        elapsed, idle = (now - then for now, then in zip(self._last_submit, before, strict=True))
        executor = self._idle if idle > _MIN_IDLE * elapsed else self._shared
        self._latest = executor.submit(self._timed, job)
        return self._latest

    def shutdown(self, wait: bool) -> None:
        for executor in (self._shared, self._idle):
            executor.shutdown(wait)

    def _timed(self, job: Callable[[], Any]) -> Any:
        started = time.thread_time()
        result = job()
        self._rest_until = time.monotonic() + time.thread_time() - started
        return result


def _idle_seconds() -> float:
    """How long the cores that this process may use have been idle since the system started."""
    if sys.platform != "linux":
        return 0.0
    cores = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = map(str.split, Path("/proc/stat").read_text().splitlines())
    return sum(int(row[4]) for row in rows if row[0] in cores) / os.sysconf("SC_CLK_TCK")


def _set_priority(only_idle_cores: bool) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _NICENESS)
            if only_idle_cores:
                os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
