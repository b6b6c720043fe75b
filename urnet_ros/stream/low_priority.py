"""Run work so that it takes as little as it can from the frames."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

_NICENESS = 10  # about a tenth of a contended core
_STARVED_AFTER, _TRY_IDLE_AFTER = 1.0, 15.0  # seconds


class LowPriorityWorker:
    """Runs one job at a time, and then rests for as long as the job used the processor.

    Jobs run only on idle cores, so that they delay nothing. On a processor too busy for that,
    they get a small share of it for a while. Priorities need Linux, where each thread has its own.
    """

    def __init__(self, first_job: Callable[[], Any]) -> None:
        """`first_job`, such as loading a model, has that small share from the start."""
        self._shared = ThreadPoolExecutor(1, "guide", _set_priority, (False,))
        self._idle = ThreadPoolExecutor(1, "guide", _set_priority, (True,))
        self._latest, self._rest_until = self._shared.submit(first_job), 0.0
        self._shared_until = 0.0

    @property
    def is_free(self) -> bool:
        return self._latest.done() and time.monotonic() >= self._rest_until

    def submit(self, job: Callable[[], Any]) -> Future:
        executor = self._shared if time.monotonic() < self._shared_until else self._idle
        self._latest = executor.submit(self._timed, job)
        return self._latest

    def shutdown(self, wait: bool) -> None:
        for executor in (self._shared, self._idle):
            executor.shutdown(wait)

    def _timed(self, job: Callable[[], Any]) -> Any:
        started, used = time.monotonic(), time.thread_time()
        result = job()
        now, used = time.monotonic(), time.thread_time() - used
        self._rest_until = now + used
        if now - started > max(_STARVED_AFTER, 5 * used):
            self._shared_until = now + _TRY_IDLE_AFTER
        return result


def _set_priority(only_idle_cores: bool) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _NICENESS)
            if only_idle_cores:
                os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
