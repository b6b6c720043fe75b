"""The guide: an accurate model that labels a few frames a second, on a thread of its own."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from urnet_ros.backbones import BACKBONES, backbone_file
from urnet_ros.camera.diagnostic import Diagnostic
from urnet_ros.camera.frame import Frame
from urnet_ros.runtime import weights
from urnet_ros.runtime.letterbox import Box, Size
from urnet_ros.runtime.model_options import ModelOptions
from urnet_ros.runtime.prediction import Prediction
from urnet_ros.runtime.segmenter import Segmenter
from urnet_ros.stream.low_priority import LowPriorityWorker
from urnet_ros.stream.motion import resample

PERIOD = 0.5  # seconds between two requests, by the frames' stamps
LAG = 0.2  # seconds after which an answer is used: about what it takes live on a small CPU

_EARLY = 0.01  # seconds; so that jitter in the stamps does not delay a step by a whole frame


@dataclass(frozen=True)
class _Request:
    time: float
    answer: Future[np.ndarray | None]


class Guide:
    """Asks on a schedule by stamps, so that a recording always gives the same labels.

    With `live`, nothing waits for the guide. It then runs at a low priority, so on a slow or busy
    processor answers come later and less often.
    """

    def __init__(self, model: str, guided: Segmenter, live: bool) -> None:
        self.model, self.live = model, live
        self.description = f"{model} (not running yet)"
        self.warning: Diagnostic | None = None
        self._guided = guided
        self._segmenter: Segmenter | None = None
        self._loading = threading.Lock()
        self._worker = LowPriorityWorker(self._load) if live else ThreadPoolExecutor(1, "guide")
        self._now = 0.0
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far: nothing of them is in view any more."""
        self._request: _Request | None = None
        self._next_request = -np.inf
        self._answered: deque[float] = deque(maxlen=5)  # the times of the last answers' frames

    def warm_up(self, frame: Size) -> None:
        """Load and compile now, so that the first frames do not wait for that."""
        self._load(frame)

    def request(self, frame: Frame, now: float, box: Box, grid: Size) -> bool:
        """Start on this frame if it is time to, for an answer on the guided model's grid."""
        if self.warning or self._request or now < self._next_request - _EARLY:
            return False
        if isinstance(self._worker, LowPriorityWorker) and not self._worker.is_free:
            return False
        job = partial(self._answer, frame.rgb.copy(), frame.depth.copy(), box, grid)
        self._request, self._next_request = _Request(now, self._worker.submit(job)), now + PERIOD
        return True

    def take_answer(self, now: float) -> np.ndarray | None:
        """The probabilities for the requested frame, once they are due."""
        request, self._now = self._request, now
        if not request or now < request.time + LAG - _EARLY:
            return None
        if self.live and not request.answer.done():
            return None
        self._request = None
        if (answer := request.answer.result()) is not None:
            self._answered.append(request.time)
        return answer

    def age(self, now: float) -> float:
        """Seconds since the frame of the answer in use; infinite if there is none."""
        return now - self._answered[-1] if self._answered else np.inf

    def activity(self) -> tuple[float, float]:
        """The age of the answer at the last frame, and recent answers a second. For any thread."""
        times, now = list(self._answered), self._now
        if not times:
            return np.inf, 0.0
        return now - times[-1], len(times) / max(now - times[0] - LAG, len(times) * PERIOD)

    def close(self) -> None:
        """End the thread, once its work is done."""
        self._worker.shutdown(wait=False)

    def _load(self, frame: Size | None = None) -> None:
        with self._loading, self._reporting_failure():
            if self.warning:
                return
            self._segmenter = self._segmenter or _open(self.model, self._guided)
            self.description = self._segmenter.describe(
                frame and self._segmenter.compile_for(frame)
            )

    def _answer(
        self, rgb: np.ndarray, depth: np.ndarray, box: Box, grid: Size
    ) -> np.ndarray | None:
        self._load(rgb.shape[:2])
        if self._segmenter and not self.warning:
            with self._reporting_failure():
                (prediction,) = self._segmenter.predict([rgb], [depth])
                return _on_grid(prediction, box, grid)
        return None

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        """Labels go on without a guide, whatever is wrong with it."""
        try:
            yield
        except Exception as error:
            detail = (
                f"{self.model}: {str(error).rstrip('.')}. Labels go on without it, and are less "
                "accurate. Set guide to none to do without one."
            )
            self.warning, self.description = (
                Diagnostic("Guide failed", detail, False),
                f"{self.model} (failed)",
            )


def _open(model: str, guided: Segmenter) -> Segmenter:
    """Load a guide beside the model that it corrects, with a quarter of that model's threads."""
    info, options = weights.read_info(model), guided.options
    if info.label_set.names != guided.info.label_set.names:
        raise ValueError(f"it has other classes than {guided.path.stem}")
    if backbone := BACKBONES.get(info.architecture):
        backbone_file(backbone)  # A download must not hold up other compilations.
    threads = max(1, (options.threads or os.cpu_count() or 1) // 4)
    own = ModelOptions(
        model,
        backend=guided.backend,
        device=guided.device,
        threads=options.threads if guided.backend == "torch" else threads,  # torch has one count
        label_set=options.label_set,
    )
    return Segmenter.shared(own)


def _on_grid(prediction: Prediction, box: Box, grid: Size) -> np.ndarray:
    """Resample probabilities to another model's grid over the same frame."""
    top, left, height, width = box.on_grid(grid)
    own_top, own_left, own_height, own_width = prediction.box.on_grid(prediction.logits.shape[:2])
    x = (np.arange(grid[1]) + 0.5 - left) * own_width / width + own_left - 0.5
    y = (np.arange(grid[0]) + 0.5 - top) * own_height / height + own_top - 0.5
    return resample(prediction.probabilities(), np.dstack(np.meshgrid(x, y)).astype(np.float32))
