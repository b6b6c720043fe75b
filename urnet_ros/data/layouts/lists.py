"""The text files of a data set: its class list and the lists of its splits."""

import re
from collections.abc import Sequence
from pathlib import Path

from urnet_ros.data.file_matching import ImageIndex, frame_key, match_frames
from urnet_ros.data.folder_setup import MAX_ID
from urnet_ros.data.layouts.common import LabelIds
from urnet_ros.labels.label_set import UNLABELLED, LabelSet, name_key
from urnet_ros.utils.errors import error_prefix

_NUMBERED = re.compile(r"(?P<id>-?\d+)(\.0|[.)])?\s*[\s,;:=]\s*(?P<name>\S.*)")
_HEADING = re.compile(
    r"(?i)\W*(class.?|label.?)?(id|index)\W+(class.?|label.?)?(name|class|label)\W*"
)
_VOID = {"void", "unlabelled", "unlabeled", "ignore", "ignored"}
_MAYBE_VOID = _VOID | {"background", "bg", "unknown", "none", "empty", "undefined"}
_HINT = ". For another ignore id, put a line such as 'ignore_id: 0' in dataset.yaml"


def read_lines(path: Path) -> dict[int, str]:
    """The lines that are neither empty nor comments, by line number."""
    with error_prefix(path):
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text")
    # Without the quotes and empty cells that a spreadsheet adds.
    bare = text.replace('"', "").splitlines()
    lines = enumerate((line.strip().rstrip(",;\t ") for line in bare), 1)
    return {number: line for number, line in lines if line and not line.startswith("#")}


def read_classes(path: Path, ignored: Sequence[int] | None) -> tuple[LabelSet, LabelIds]:
    """Read a class list. `ignored` holds the stored ids that are no class, if the user said."""
    lines = [line for line in read_lines(path).values() if not _HEADING.fullmatch(line)]
    with error_prefix(path):
        names = _by_id(lines, ignored or ())
        if ignored is None:
            ignored = _default_ignored(names)
        names = {stored: name for stored, name in sorted(names.items()) if stored not in ignored}
        _check(names)
    ids = {stored: position for position, stored in enumerate(names)}
    return LabelSet.from_names(list(names.values())), LabelIds(ids, ignored, _HINT)


def _by_id(lines: list[str], ignored: Sequence[int]) -> dict[int, str]:
    """Lines give their ids, or else count from 0, passing over ignored ids that they don't name."""
    numbered = [found for line in lines if (found := _NUMBERED.fullmatch(line))]
    if len(numbered) > len(lines) / 2:
        if len(numbered) < len(lines):
            odd = next(line for line in lines if not _NUMBERED.fullmatch(line))
            raise ValueError(f"the line {odd!r} has no id, but the others have")
        names = {int(found["id"]): _name(found["name"]) for found in numbered}
        if len(names) < len(lines):
            raise ValueError("two classes have the same id")
        return names
    names, stored = {}, 0
    for name in map(_name, lines):
        while stored in ignored and name_key(name) not in _MAYBE_VOID:
            stored += 1
        names[stored] = name
        stored += 1
    return names


def _name(text: str) -> str:
    if re.search(r"[,;:=\t]\s*\d+$", text):
        raise ValueError(f"expected a name, or an id and then a name, in place of {text!r}")
    return text


def _default_ignored(names: dict[int, str]) -> list[int]:
    for stored, name in names.items():
        if name_key(name) in _VOID and stored != UNLABELLED:
            raise ValueError(
                f"is {name!r} a class? Say in dataset.yaml: 'ignore_id: {stored}' leaves its "
                f"pixels out, 'ignore_id: {UNLABELLED}' trains and scores it"
            )
    return [UNLABELLED] if name_key(names.get(UNLABELLED, "void")) in _VOID else []


def _check(names: dict[int, str]) -> None:
    if not 2 <= len(names) <= UNLABELLED:
        raise ValueError(f"it lists {len(names)} classes; expected 2 to {UNLABELLED}, one a line")
    if not 0 <= min(names) <= max(names) <= MAX_ID:
        raise ValueError(f"its ids go from {min(names)} to {max(names)}; expected 0 to {MAX_ID}")
    keys = [name_key(name) for name in names.values()]
    if twice := [name for name in names.values() if keys.count(name_key(name)) > 1]:
        raise ValueError(f"the class {twice[0]!r} is listed twice")


def read_split(path: Path, folders: Sequence[Path]) -> dict[str, tuple[Path, ...]]:
    """The frames that a list names, each with its file in every folder."""
    indexes = [ImageIndex(folder) for folder in folders]
    wanted = {
        _listed_key(line, indexes[0]): f"{line!r} ({path}, line {number})"
        for number, line in read_lines(path).items()
    }
    return match_frames(indexes, wanted)


def _listed_key(line: str, colors: ImageIndex) -> str:
    """A line is a frame's name or its colour file's path, perhaps with more columns after it."""
    below_colors = re.compile(rf"^(.*?[/\\])??{re.escape(colors.folder.name)}[/\\]", re.IGNORECASE)
    for text in (line, re.split(r"[,;\t]", line)[0], line.split()[0]):
        key = frame_key(below_colors.sub("", text.strip()))
        if key in colors.files:
            return key
    return frame_key(line)
