"""Put labels from elsewhere, the truth or a second model's, into a model's own class ids."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from urnet_ros.labels.label_set import UNLABELLED, LabelSet, name_key


class ClassMapping:
    """Matches classes by name, to the model's own or to `classes`, into which they are `merged`.

    `names` are those of the ids to translate; without them, the ids are the model's own.
    """

    def __init__(
        self, names: Sequence[str] | None, classes: LabelSet, merged: Mapping[str, int]
    ) -> None:
        names = names or list(merged)
        known = {name_key(name): i for name, i in merged.items()}
        if not known.keys() >= set(map(name_key, names)):
            known = {name_key(name): i for i, name in enumerate(classes.names)}
        if unknown := [name for name in names if name_key(name) not in known]:
            have = ", ".join(classes.names)
            raise ValueError(f"the model has no class for {', '.join(unknown)}; it has {have}")
        targets = [known[name_key(name)] for name in names]
        self.covered = sorted(set(targets))
        self._count = len(targets)
        self._table = np.full(UNLABELLED + 1, UNLABELLED, np.uint8)
        self._table[: len(targets)] = targets

    def __call__(self, labels: np.ndarray) -> np.ndarray:
        """Translate uint8 ids; 255 stays unlabelled."""
        if (stray := (labels >= self._count) & (labels != UNLABELLED)).any():
            raise ValueError(
                f"the truth holds the id {labels[stray][0]}, but the model's go from 0 to "
                f"{self._count - 1}. List its classes with --truth-classes, or pass --ignore-id"
            )
        return cv2.LUT(labels, self._table)
