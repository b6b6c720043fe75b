"""A thread that always works on the newest item, so that delay stays bounded."""

import threading
import time
from collections.abc import Callable
from typing import Any


class LatestOnlyWorker:
    """Calls `work` on the newest submitted item; one that still waits is replaced.

    If `work` raises, the thread ends and `error` holds the exception.
    """

    def __init__(self, work: Callable[[Any], None]) -> None:
        self.replaced = 0
        self.error: Exception | None = None
        self._work = work
        self._waiting: Any = None
        self._started: float | None = None
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="labelling", daemon=True)
        self._thread.start()

    @property
    def busy_for(self) -> float:
        """Seconds spent so far on the current item."""
        started = self._started
        return 0.0 if started is None else time.monotonic() - started

    def submit(self, item: Any) -> None:
        """Hand over an item and return at once."""
        with self._changed:
            self.replaced += self._waiting is not None
            self._waiting = item
            self._changed.notify()

    def stop(self, timeout: float) -> bool:
        """Let the current item finish, and tell whether it did so in time."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        try:
            while (item := self._take()) is not None:
                self._started = time.monotonic()
                self._work(item)
                self._started = None
        except Exception as error:
            self.error = error

    def _take(self) -> Any:
        with self._changed:
            self._changed.wait_for(lambda: self._stopping or self._waiting is not None)
            item, self._waiting = self._waiting, None
            return None if self._stopping else item


class RateLimit:
    """Lets frames through at a mean rate, without holding any back."""

    def __init__(self) -> None:
        self._last = -float("inf")

    def allows(self, rate: float, now: float) -> bool:
        """Tell whether a frame at `now` seconds may pass; a rate of 0 is no limit."""
        period = 1 / rate if rate else 0.0
        if now < self._last + period:
            return False
        # Carry lateness over, or 20 Hz asked of a 30 Hz camera would give 15.
        self._last = max(self._last + period, now - 0.9 * period)
        return True
