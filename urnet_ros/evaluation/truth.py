"""Put labels from elsewhere, the truth or a second model's, into a model's own class ids."""

from collections.abc import Mapping, Sequence

import numpy as np

from urnet_ros.data.layouts.common import LabelIds
from urnet_ros.frames.labels import UNLABELLED, LabelSet, name_key

_HINT = ". Name the truth's classes with --truth-classes, or its unlabelled id with --ignore-id"


class Translation:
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
        self._ids = LabelIds(dict(enumerate(targets)), [UNLABELLED], _HINT)

    def __call__(self, labels: np.ndarray) -> np.ndarray:
        """Give uint8 class ids, with 255 where the labels have none."""
        return self._ids(labels)
