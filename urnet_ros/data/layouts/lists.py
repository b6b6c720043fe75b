"""The text files of a data set: its class list and the lists of its splits."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from urnet_ros.data.file_matching import ImageIndex, frame_key, match_frames
from urnet_ros.data.folder_setup import MAX_ID
from urnet_ros.data.label_images import Color
from urnet_ros.data.layouts.common import LabelIds
from urnet_ros.data.text_files import read_lines
from urnet_ros.labels.label_set import UNLABELLED, LabelSet, name_key
from urnet_ros.utils.errors import error_prefix

log = logging.getLogger(__name__)

_NUMBERED = re.compile(r"(?P<id>-?\d+)(\.0|[.)])?\s*[\s,;:=]\s*(?P<name>\S.*)")
_RGB = r"(?P<rgb>\d{1,3}(?:\s*[\s,;]\s*\d{1,3}){2})"
_COLORED = (
    re.compile(rf"(?P<name>.*?[^\d\s,;:].*?)\s*[:,;\t]\s*{_RGB}(:.*)?"),  # CVAT, or a table
    re.compile(rf"{_RGB}\s*[\s,;]\s*(?P<name>\D.*)"),  # CamVid
)
_HEADING_WORDS = re.compile(
    r"(?i)(?:(?:class|label|category|name|id|index|list|of|pixel|value|number|colou?r|rgb|red|green"
    r"|blue|\b[rgb]\b|file|frame|image|path|depth|mask|split|object)(?:e?s)?|[\W_])+"
)
_HEADING_NOUNS = re.compile(r"(?i)class|label|categor|name|\bid\b")
_TITLE = re.compile(r"(?i)[^:,]*(:|\b(classes|labels|categories|class (names|list))\b[^:,]*)")
_VOID = {"void", "unlabelled", "unlabeled", "ignore", "ignored"}
_MAYBE_VOID = _VOID | {"background", "bg", "unknown", "none", "empty", "undefined"}
_HINT = ". For another ignore id, put a line such as 'ignore_id: 0' in dataset.yaml"


def read_classes(path: Path, ignored: Sequence[int] | None) -> tuple[LabelSet, LabelIds]:
    """Read a class list. `ignored` holds the stored ids that are no class, if the user said."""
    lines = _class_lines(path)
    with error_prefix(path):
        names = _by_id(lines, ignored or ())
        if ignored is None:
            ignored = _default_ignored(names)
        names = {stored: name for stored, name in sorted(names.items()) if stored not in ignored}
        _check(names)
    ids = {stored: position for position, stored in enumerate(names)}
    return LabelSet.from_names(list(names.values())), LabelIds(ids, ignored, _HINT)


def read_colors(path: Path, class_list: Path, ignored: Sequence[int] | None) -> dict[Color, int]:
    """Read a list of names with colours, and give each colour its stored id in `class_list`."""
    names = _by_id(_class_lines(class_list), ignored or ())
    ids = {name_key(name): stored for stored, name in names.items()}
    colors: dict[Color, int] = {}
    with error_prefix(path):
        for line in _without_heading(path):
            if not (found := _colored(line)):
                raise ValueError(f"expected a line such as 'floor:128,0,0' in place of {line!r}")
            name, color = found["name"], tuple(map(int, re.findall(r"\d+", found["rgb"])))
            if numbered := _NUMBERED.fullmatch(name):
                name = numbered["name"]
            if name_key(name) not in ids.keys() | _MAYBE_VOID:
                raise ValueError(f"its class {name!r} is not in {class_list.name}")
            if color in colors:
                raise ValueError(f"two classes have the colour {found['rgb']}")
            colors[color] = ids.get(name_key(name), max(ignored or [UNLABELLED]))
    return colors


def _colored(line: str) -> re.Match | None:
    return next(filter(None, (form.fullmatch(line) for form in _COLORED)), None)


def _class_lines(path: Path) -> list[str]:
    """The lines that name a class, without their colours."""
    return [found["name"] if (found := _colored(x)) else x for x in _without_heading(path)]


def _without_heading(path: Path) -> list[str]:
    lines = list(read_lines(path).values())
    while lines and _is_heading(lines[0], lines[1:]):
        log.info("In %s, the line %r is taken for a heading", path, lines.pop(0))
    return lines


def _is_heading(line: str, below: Sequence[str]) -> bool:
    """A title, the names of columns, or a rule under either."""
    if _NUMBERED.fullmatch(line) or _colored(line):
        return False
    is_rule, is_underlined = (not re.search(r"[^\W_]", x) for x in (line, [*below, "x"][0]))
    are_columns = _HEADING_WORDS.fullmatch(line) and _HEADING_NOUNS.search(line)
    return bool(is_rule or is_underlined or are_columns or _TITLE.fullmatch(line))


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
    wanted: dict[str, str] = {}
    for number, line in read_lines(path).items():
        key = _listed_key(line, indexes[0])
        if wanted or key in indexes[0].files or not _is_split_heading(line):
            wanted[key] = f"{line!r} ({path}, line {number})"
    return match_frames(indexes, wanted)


def _is_split_heading(line: str) -> bool:
    return bool(_HEADING_WORDS.fullmatch(line) or _TITLE.fullmatch(line))


def _listed_key(line: str, colors: ImageIndex) -> str:
    """A line is a frame's name or its colour file's path, perhaps with more columns after it."""
    below_colors = re.compile(rf"^(.*?[/\\])??{re.escape(colors.folder.name)}[/\\]", re.IGNORECASE)
    for text in (line, re.split(r"[,;\t]", line)[0], line.split()[0]):
        key = frame_key(below_colors.sub("", text.strip()))
        if key in colors.files:
            return key
    return frame_key(line)
