"""Which classes are taught, and from what. All of it is checked before a network loads."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from urnet_ros.data.marks.masks import class_names
from urnet_ros.data.marks.shapes import MarkedImage
from urnet_ros.labels.label_set import UNLABELLED, LabelSet, name_key, nyu40
from urnet_ros.labels.regrouping import load_regrouping
from urnet_ros.training.teach.words import other_words, plain_words

OTHER = "other"  # from scratch, the class of whatever has no other

_MAX_NAME = 60  # characters

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClassPlan:
    """The labeller gives `new[i]` the id `i + 1`, and 0 to the rest."""

    known: LabelSet | None  # the classes of the model that is extended
    new: tuple[str, ...]
    words: dict[int, list[str]]  # by the labeller's id
    has_other: bool = False

    @property
    def label_set(self) -> LabelSet:
        """The classes of the result."""
        names, colors = (self.known.names, self.known.colors) if self.known else ((), ())
        every = LabelSet.from_names([*names, *self.new, *[OTHER] * self.has_other])
        return LabelSet(every.names, (*colors, *every.colors[len(colors) :]))

    @property
    def new_ids(self) -> range:
        """The ids that the new classes have in the result."""
        first = len(self.known.names) if self.known else 0
        return range(first, first + len(self.new))


def plan_classes(
    words: Sequence[str], marks: Sequence[MarkedImage], known: LabelSet | None, label_set: str = ""
) -> ClassPlan:
    """`label_set` gives a model from scratch its classes, with their members' names as words."""
    grouped = _grouped_words(label_set) if label_set else {}
    marked = class_names(marks)
    names: dict[str, str] = {}
    for name in (*grouped, *marked, *words):
        names.setdefault(name_key(name), name)
    if long := [name for name in names.values() if len(name) > _MAX_NAME]:
        raise ValueError(
            f"'{long[0][:_MAX_NAME]}...' is too long for a class; put commas between words"
        )
    new = _unknown(names, known)
    if len(new) + len(known.names if known else [OTHER]) > UNLABELLED:
        raise ValueError(f"{len(new)} new classes are too many; a model has at most {UNLABELLED}")
    by_marks = set(map(name_key, marked))
    own = {
        id_: grouped.get(name, [name.replace("_", " ")])
        for id_, name in enumerate(new, 1)
        if name_key(name) not in by_marks
    }
    return _with_rest(ClassPlan(known, tuple(new), own), is_complete=bool(grouped))


def _unknown(names: dict[str, str], known: LabelSet | None) -> list[str]:
    had = set(map(name_key, known.names if known else [OTHER]))
    new = [name for key, name in names.items() if key not in had]
    if skipped := ", ".join(name for key, name in names.items() if key in had and known):
        if not new:
            raise ValueError(f"the model knows {skipped} already; teach it under another name")
        log.warning("warning: the model knows %s already, and keeps what it knows", skipped)
    if not new:
        raise ValueError("there is nothing to teach; give --words or --marks")
    return new


def _with_rest(plan: ClassPlan, is_complete: bool) -> ClassPlan:
    """Words that include a floor and a wall are taken to name all that a room holds."""
    known, words = plan.known, plan.words
    classes = LabelSet.from_names(plan.new)
    if not known and words and (is_complete or (classes.floor_ids and classes.wall_ids)):
        return plan
    taken = [word for own in words.values() for word in own]
    rivals = {0: other_words(taken, known.names if known else ())} if words else {}
    if floor := next((i + 1 for i in classes.floor_ids if i + 1 in words and not known), None):
        floors, rivals[0] = _floors_apart(rivals[0])
        words = words | {floor: words[floor] + floors}
    return ClassPlan(known, plan.new, rivals | words, has_other=not known)


def _floors_apart(words: list[str]) -> tuple[list[str], list[str]]:
    """The kinds of floor, such as carpet, and the other words."""
    floors = [words[i] for i in LabelSet.from_names(words).floor_ids]
    return floors, [x for x in words if x not in floors]


def _grouped_words(label_set: str | Path) -> dict[str, list[str]]:
    """The class that takes NYUv2's otherprop also takes all common things but floors."""
    classes, targets = load_regrouping(label_set, nyu40())
    members = list(zip(nyu40().names, targets, strict=True))
    words = {
        name: plain_words([member for member, target in members if target == id_]) or [name]
        for id_, name in enumerate(classes.names)
    }
    floors, things = _floors_apart(other_words(nyu40().names))
    words[classes.names[targets[nyu40().floor_ids[0]]]] += floors
    words[classes.names[targets[-1]]] += things
    return words
