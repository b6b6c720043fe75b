"""Put labels from elsewhere, the truth or a second model's, into a model's own class ids."""

from collections.abc import Mapping, Sequence

import numpy as np

from urnet_ros.frames.labels import UNLABELLED, LabelSet, name_key

_IDS = 2**16
_UNKNOWN = -1
_VOID_NAMES = {"void", "unlabelled", "unlabeled", "ignore"}


class Translation:
    """Matches classes by name, either to `classes` or to the `merged` ones that make them up.

    `names` gives the name of each id of the labels to translate.
    """

    def __init__(
        self,
        names: Mapping[int, str],
        classes: LabelSet,
        merged: Mapping[str, int] | None = None,
        ignore_id: int = UNLABELLED,
    ) -> None:
        own = {name_key(name): i for i, name in enumerate(classes.names)}
        parts = {name_key(name): i for name, i in (merged or {}).items()}
        wanted = {i: name_key(name) for i, name in names.items() if i != ignore_id}
        known = parts if set(wanted.values()) - _VOID_NAMES <= parts.keys() else own
        known = dict.fromkeys(_VOID_NAMES, UNLABELLED) | known
        if unknown := [names[i] for i, key in wanted.items() if key not in known]:
            have = ", ".join(classes.names)
            raise ValueError(f"the model has no class for {', '.join(unknown)}; it has {have}")
        self._ignore_id = ignore_id
        self._table = np.full(_IDS + 1, _UNKNOWN, np.int16)
        self._table[[UNLABELLED, _IDS - 1]] = UNLABELLED  # vision_msgs' marks in 8 and 16 bits
        self._table[list(wanted)] = [known[key] for key in wanted.values()]
        if ignore_id in range(_IDS):
            self._table[ignore_id] = UNLABELLED
        self.covered: Sequence[int] = sorted({known[key] for key in wanted.values()} - {UNLABELLED})

    def __call__(self, labels: np.ndarray) -> np.ndarray:
        """Give uint8 class ids, with 255 where the labels have none."""
        ids = labels
        if labels.dtype.kind == "i":
            ids = np.where((labels < 0) | (labels >= _IDS), _IDS, labels.astype(np.int64))
            ids[labels == self._ignore_id] = _IDS - 1
        translated = self._table.take(ids)
        if translated.min() == _UNKNOWN:
            raise ValueError(
                f"the truth holds the id {labels[translated == _UNKNOWN][0]}, which is no class; "
                "if it marks unlabelled pixels, pass it as --ignore-id"
            )
        return translated.astype(np.uint8)
