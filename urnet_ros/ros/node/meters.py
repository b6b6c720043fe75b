"""Recent activity: rates, delays and faults, in bounded memory."""

import re
import threading
from collections import deque
from collections.abc import Iterable

from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.frame import Frame

WINDOW = 3.0
"""Seconds that count as recent."""

_REPEAT_AFTER = 10.0
_LOGGED_ONCE = "Guide is off"  # It lasts until the node is configured again.
_MAX_EVENTS = 1000
_MAX_DIAGNOSTICS = 4


class Meter:
    """Counts events, and keeps the times and values of recent ones. Times are seconds."""

    def __init__(self, now: float) -> None:
        self.count = 0
        self._start = self._last = now
        self._events: deque[tuple[float, float]] = deque(maxlen=_MAX_EVENTS)

    def add(self, now: float, value: float = 0.0) -> None:
        """Note one event."""
        self.count += 1
        self._last = now
        self._events.append((now, value))

    def silence(self, now: float) -> float:
        """Seconds since the last event, or since the start."""
        return now - self._last

    def values(self, now: float) -> list[float]:
        """The recent events' values, smallest first."""
        return sorted(value for time, value in self._events.copy() if now - time < WINDOW)

    def rate(self, now: float) -> float:
        """Recent events a second."""
        return len(self.values(now)) / min(WINDOW, max(now - self._start, 1.0))


class RecentDiagnostics:
    """The last few kinds of fault in single frames; any thread may add."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[float, Diagnostic]] = {}
        self._lock = threading.Lock()

    def add(self, now: float, diagnostic: Diagnostic) -> None:
        """Note a fault, in place of an earlier one of its kind."""
        with self._lock:
            self._seen.pop(_kind(diagnostic), None)
            self._seen[_kind(diagnostic)] = now, diagnostic
            if len(self._seen) > _MAX_DIAGNOSTICS:
                del self._seen[next(iter(self._seen))]

    def current(self, now: float) -> list[Diagnostic]:
        """The faults seen recently, newest first."""
        with self._lock:
            return [found for time, found in reversed(self._seen.values()) if now - time < WINDOW]


class Statistics:
    """What has happened to frames since the node was activated."""

    def __init__(self, now: float) -> None:
        self.pairs, self.valid_depth = Meter(now), Meter(now)
        self._uncalibrated_since: float | None = None
        self.delay, self.processing = Meter(now), Meter(now)
        self.dropped_rate_limit = self.dropped_unusable = 0
        self.alignment = self.frame_id = ""
        self.diagnostics = RecentDiagnostics()

    def uncalibrated_for(self, now: float) -> float:
        """Seconds for which usable frames have come without a calibration."""
        return now - (self._uncalibrated_since or now)

    def add_unusable(self, now: float, diagnostic: Diagnostic) -> None:
        self.dropped_unusable += 1
        self.diagnostics.add(now, diagnostic)

    def add_checked(self, now: float, frame: Frame) -> None:
        self.valid_depth.add(now, frame.valid_depth)
        self.alignment, self.frame_id = frame.alignment, frame.frame_id
        self._uncalibrated_since = None if frame.calibration else self._uncalibrated_since or now
        if frame.warning:
            self.diagnostics.add(now, frame.warning)


class Throttle:
    """Keeps a lasting fault from filling the log, without hiding a new one."""

    def __init__(self) -> None:
        self._logged: dict[str, float] = {}

    def due(self, now: float, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Give those of the diagnostics that have not been logged recently."""
        self._logged = {
            kind: at
            for kind, at in self._logged.items()
            if now - at < _REPEAT_AFTER or kind.startswith(_LOGGED_ONCE)
        }
        due = [diagnostic for diagnostic in diagnostics if _kind(diagnostic) not in self._logged]
        self._logged.update(dict.fromkeys(map(_kind, due), now))
        return due


def _kind(diagnostic: Diagnostic) -> str:
    """Diagnostics that differ only in their numbers are of one kind."""
    return re.sub(r"\b\d+\b", "", str(diagnostic))
