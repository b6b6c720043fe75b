"""Classes with their colours."""

import colorsys
import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import yaml
from numpy.typing import NDArray

from urnet_ros.utils.resources import resource

UNLABELLED = 255
OVERLAY_OPACITY = 0.5
DEFAULT_MASK_CLASSES = ("person",)

# What a class is by its name, where no label-set file says.
_FLOOR_NAMES = "floor, floor mat, ground, carpet, rug, road, sidewalk, pavement"
_PERSON_NAMES = "person, people, human, pedestrian"
_THING_NAMES = (
    f"{_PERSON_NAMES}, chair, stool, bench, sofa, couch, table, desk, bed, "
    "dresser, night stand, refrigerator, television, tv, toilet, sink, bathtub, lamp, pillow, box, "
    "bag, backpack, suitcase, bin, plant, cone, pallet, cart, trolley, wheelchair, robot, "
    "forklift, bicycle, motorcycle, car, truck, bus, dog, cat"
)


@dataclass(frozen=True)
class LabelSet:
    """Class names and their RGB colours; a class's id is its position.

    `floors` and `things` are ids. Where they are None, the classes' names decide.
    """

    names: tuple[str, ...]
    colors: tuple[tuple[int, ...], ...]
    floors: tuple[int, ...] | None = field(default=None, compare=False)
    things: tuple[int, ...] | None = field(default=None, compare=False)

    @classmethod
    def from_names(cls, names: Sequence[str]) -> "LabelSet":
        """Give each class a colour of its own: the usual one where NYUv2 has its name."""
        usual = dict(zip(map(name_key, nyu40().names), nyu40().colors, strict=True))
        colors = (usual.get(name_key(name)) or _spare_color(i) for i, name in enumerate(names))
        return cls(tuple(names), tuple(colors))

    @cached_property
    def palette(self) -> NDArray[np.uint8]:
        """The colour of each of the 256 ids; black where there is no class."""
        palette = np.zeros((UNLABELLED + 1, 3), np.uint8)
        palette[: len(self.colors)] = self.colors
        return palette

    @cached_property
    def floor_ids(self) -> tuple[int, ...]:
        """The classes that a robot may drive on."""
        return self._named(_FLOOR_NAMES) if self.floors is None else self.floors

    @cached_property
    def thing_ids(self) -> tuple[int, ...]:
        """The classes that can be counted, and so give objects."""
        return self._named(_THING_NAMES) if self.things is None else self.things

    @cached_property
    def wall_ids(self) -> tuple[int, ...]:
        """The classes that are upright planes, by their names."""
        return self._named("wall, door")

    @cached_property
    def person_ids(self) -> tuple[int, ...]:
        """The classes that are people, by their names."""
        return self._named(_PERSON_NAMES)

    def _named(self, names: str) -> tuple[int, ...]:
        keys = set(map(name_key, names.split(",")))
        return tuple(i for i, name in enumerate(self.names) if name_key(name) in keys)

    def ids(self, names: Iterable[str]) -> tuple[int, ...]:
        """Look classes up by name, whatever the letter case and the mark between words."""
        known = [name_key(name) for name in self.names]
        ids = []
        for name in names:
            if name_key(name) not in known:
                close = difflib.get_close_matches(name, self.names, n=1)
                hint = f" (did you mean '{close[0]}'?)" if close else ""
                raise ValueError(
                    f"there is no class '{name}'{hint}; the classes are {', '.join(self.names)}"
                )
            ids.append(known.index(name_key(name)))
        return tuple(ids)

    def mask_ids(self, names: Iterable[str]) -> tuple[int, ...]:
        """As `ids`, for the classes of a mask. A model need not have the default one."""
        names = (names,) if isinstance(names, str) else tuple(names)
        try:
            return self.ids(names)
        except ValueError as error:
            if names == DEFAULT_MASK_CLASSES:
                return ()
            raise ValueError(f"mask_classes: {error}") from None


def name_key(name: str) -> str:
    """Reduce a class name to what matters: 'Floor mat', 'floor_mat' and 'floormat' are one."""
    return "".join(name.casefold().replace("_", " ").replace("-", " ").split())


@cache
def nyu40() -> LabelSet:
    """Give the 40 classes of NYU Depth v2, with their usual colours."""
    path = resource("config") / "label_sets" / "nyu40.yaml"
    classes = yaml.safe_load(path.read_bytes())["classes"]
    return LabelSet(tuple(c["name"] for c in classes), tuple(tuple(c["color"]) for c in classes))


def _spare_color(index: int) -> tuple[int, ...]:
    """Step round the hues by the golden ratio, which keeps neighbours far apart."""
    color = colorsys.hsv_to_rgb(index * 0.618 % 1, 0.8, 1 - index % 3 / 5)
    return tuple(round(255 * channel) for channel in color)
