"""The teacher of new classes: labels frames from words and marks."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from urnet_ros.camera.frame import Frame
from urnet_ros.runtime.letterbox import Box
from urnet_ros.stream.edges import EdgeUpsampler
from urnet_ros.stream.thumbnail import Thumbnail
from urnet_ros.training.teach.patches import PatchEncoder, Patches
from urnet_ros.training.teach.probe import MarkedPatches, Probe
from urnet_ros.training.teach.words import WordClassifier

_CELLS = 72 * 96  # of the grid on which labels are fitted to edges
_MOST_FOLDS = 5


class Labeller:
    """Gives ids below `classes`; 0 is none of the new ones. A mark wins over a word."""

    def __init__(
        self,
        classes: int,
        words: Mapping[int, Sequence[str]],
        marked: Sequence[tuple[Frame, np.ndarray]],
    ) -> None:
        self._classes, self._encoder = classes, PatchEncoder()
        self._words = WordClassifier(self._encoder, words, classes) if words else None
        self._frames = [frame for frame, _ in marked]
        self._examples = [
            MarkedPatches(self._encoder(frame.rgb), labels) for frame, labels in marked
        ]
        shown = (i for i in range(1, classes) if any(x.shows(i) for x in self._examples))
        self._probes = {id_: Probe(self._examples, id_) for id_ in shown}

    def __call__(self, frame: Frame) -> np.ndarray:
        patches = self._encoder(frame.rgb)
        count = len(patches.siglip)
        by_words = self._words(patches) if self._words else torch.eye(self._classes)[[0] * count]
        by_marks = torch.zeros_like(by_words)
        for id_, probe in self._probes.items():
            by_marks[:, id_] = probe(patches)
        return _labels(frame, patches, by_marks + (1 - by_marks.amax(1, keepdim=True)) * by_words)

    def held_back_iou(self, id_: int) -> float | None:
        """Cross-validate over the frames that mark a class, if there are two or more. Percent."""
        shown = [i for i, example in enumerate(self._examples) if example.shows(id_)]
        if len(shown) < 2:
            return None
        both = either = 0
        for fold in range(folds := min(len(shown), _MOST_FOLDS)):
            held = shown[fold::folds]
            probe = Probe([x for i, x in enumerate(self._examples) if i not in held], id_)
            for index in held:
                patches, labels = self._examples[index]
                probability = probe(patches)
                pair = torch.stack([1 - probability, probability], 1)
                found, truth = _labels(self._frames[index], patches, pair) == 1, labels == id_
                both, either = both + (found & truth).sum(), either + (found | truth).sum()
        return 100 * both / either


def _labels(frame: Frame, patches: Patches, probabilities: Tensor) -> np.ndarray:
    """From the patches' probabilities to labels that follow colour and depth edges."""
    size = frame.rgb.shape[0], frame.rgb.shape[1]
    scale = math.sqrt(_CELLS / math.prod(size))
    rows, columns = (max(8, round(side * scale)) for side in size)
    planes = probabilities.T.reshape(-1, *patches.grid).numpy()
    enlarged = np.dstack([cv2.resize(plane, (columns, rows)) for plane in planes])
    fine = Thumbnail.of(frame, (2 * rows, 2 * columns))
    box = Box(size, (rows, columns), 0, 0, rows, columns)
    return EdgeUpsampler(fine, fine.halved(), box)(enlarged, 1.0).labels
