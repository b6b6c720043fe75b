"""YOLO: a text file for each image, with a box or a polygon on each line, and a list of classes."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from urnet_ros.data.file_matching import find
from urnet_ros.data.file_names import READ_NAMES
from urnet_ros.data.marks.shapes import Mark, MarkedImage, image_beside
from urnet_ros.data.text_files import read_lines
from urnet_ros.utils.errors import error_prefix
from urnet_ros.utils.schema import Schema, read_yaml

_CLASS_LISTS = ("data.yaml", "data.yml", "dataset.yaml", "obj.names", "classes.txt", "labels.txt")
_LEVELS_UP = 2  # as from labels/train to the data set's own folder
_MARK = re.compile(rb"\W*\d{1,4}(\.0*)?([ \t]+[-+.\deE]+){4}")
_FOUR_NUMBERS = re.compile(rb"([ \t,;]+[-+]?[.\d][-+.\deE]*){4}")
_MARGIN = 0.1  # by which coordinates may lie outside 0 to 1


class _DataYaml(Schema, extra="ignore"):
    names: list[str] | dict[int, str] = []


def read(files: Sequence[Path], given: Path, has_other_marks: bool) -> Iterator[MarkedImage]:
    """`given` is the file or folder that the user named. The classes are in it or just above it.

    Beside another format's marks, text files without a list of classes are passed over.
    """
    top = given.resolve() if given.is_dir() else given.resolve().parent
    top = [top, *top.parents][: _LEVELS_UP + 1][-1]

    @cache
    def classes(folder: Path) -> dict[int, str]:
        lists = filter(None, (find(folder, name) for name in _CLASS_LISTS))
        own = next(filter(None, map(_read_classes, lists)), {})
        return own or ({} if folder in (top, folder.parent) else classes(folder.parent))

    for file in files:
        names = classes(file.parent.resolve())
        if (has_other_marks and not names) or not _holds_marks(file, has_classes=bool(names)):
            continue
        lines = read_lines(file)
        if lines and not names:
            raise ValueError(f"{file} has no class names; put classes.txt or data.yaml beside it")
        marks = [_mark(line, names, f"{file}, line {number}") for number, line in lines.items()]
        yield MarkedImage(file, file.name[: -len(".txt")], (1, 1), marks)


def _holds_marks(file: Path, has_classes: bool) -> bool:
    """A text file does if it has an image of its name, or starts with a mark.

    Near a list of classes any row of numbers counts, so that a faulty mark is refused.
    """
    name = file.name.casefold()
    if name not in _CLASS_LISTS and image_beside(file, file.stem):
        return True
    if name in (*READ_NAMES, *_CLASS_LISTS):
        return False
    with file.open("rb") as stream:
        start = stream.read(1000).replace(b"\0", b"")
    return bool(_FOUR_NUMBERS.search(start) if has_classes else _MARK.match(start))


def _read_classes(path: Path) -> dict[int, str]:
    if path.suffix.lower() in (".yaml", ".yml"):
        with error_prefix(path):
            names = read_yaml(path, _DataYaml).names
        return names if isinstance(names, dict) else dict(enumerate(names))
    lines = list(read_lines(path).values())
    numbered = [match for x in lines if (match := re.fullmatch(r"(\d+)[\s:,;]+(.+)", x))]
    ids = [int(x[1]) for x in numbered]
    if ids in (list(range(len(lines))), list(range(1, len(lines) + 1))):
        return {int(x[1]): x[2] for x in numbered}
    return dict(enumerate(lines))


def _mark(line: str, names: dict[int, str], where: str) -> Mark:
    with error_prefix(where):
        id_, *numbers = np.array(line.split(), float)
        if id_ not in names:
            raise ValueError(f"there is no class {id_:g}; the list has {len(names)}, from 0")
        if len(numbers) < 4 or not all(-_MARGIN <= x <= 1 + _MARGIN for x in numbers):
            raise ValueError("expected a class, then a box or a polygon in numbers from 0 to 1")
        if len(numbers) > 5:
            return Mark.of(names[id_], "polygon", numbers[: len(numbers) // 2 * 2])
        centre, size = np.reshape(numbers[:4], (2, 2))  # A fifth number is a confidence.
        return Mark.of(names[id_], "box", [centre - size / 2, centre + size / 2])
