"""Data sets as they lie on disk. Each module is one layout; docs/datasets.md describes them."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

from urnet_ros.data.dataset import Dataset, own_data
from urnet_ros.data.layouts import custom, marked
from urnet_ros.data.layouts.common import WHOLE
from urnet_ros.data.layouts.published import (
    deliver,
    dformer,
    imagenet,
    nyuv2,
    salient_objects,
    sunrgbd,
)


class LayoutModule(Protocol):
    """What a layout's module offers."""

    def splits(self, root: Path) -> list[str]:
        """The splits there are; none if `root` is not of this layout."""

    def load(self, root: Path, split: str) -> Dataset:
        """Open one of them."""


# The first that matches is used, so specific layouts come before general ones.
LAYOUTS: tuple[LayoutModule, ...] = (
    nyuv2,
    sunrgbd,
    deliver,
    imagenet,
    dformer,
    salient_objects,
    marked,
    custom,
)


def open_dataset(path: Path, split: str) -> Dataset:
    """Open a split. `val` falls back to `test`; a set without splits is train and val."""
    root, layout, splits = _recognise(path)
    found = _match(split, splits) or (splits == [WHOLE] and split in ("train", "val") and WHOLE)
    if not found:
        raise ValueError(f"{root} has no split {split!r}; it has {', '.join(splits)}")
    dataset = layout.load(root, found)
    if not len(dataset):
        raise ValueError(f"{root} has no frames in its split {found!r}")
    return replace(dataset, sources=dataset.sources | own_data(root))


def has_split(path: Path, split: str) -> bool:
    """Whether the data set has such a split."""
    return _match(split, _recognise(path)[2]) is not None


def _match(split: str, splits: list[str]) -> str | None:
    by_key = {name.casefold(): name for name in splits}
    return by_key.get(split.casefold()) or (by_key.get("test") if split == "val" else None)


def _recognise(path: Path) -> tuple[Path, LayoutModule, list[str]]:
    root = Path(path).expanduser().resolve()
    if not root.exists():
        raise ValueError(f"there is no data set at {path}")
    for layout in LAYOUTS:
        if splits := layout.splits(root):
            return root, layout, splits
    raise ValueError(
        f"{path} is not a data set; expected the folders rgb, depth and labels with a classes.txt, "
        "or another layout of docs/datasets.md"
    )
