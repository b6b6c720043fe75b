"""Marks from annotation tools. Each of labelme, coco, cvat and yolo reads one format."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from urnet_ros.data.marks import coco, cvat, labelme, yolo
from urnet_ros.data.marks.shapes import MarkedImage
from urnet_ros.utils.errors import error_prefix

_MAX_BYTES = 200_000_000
_PASSED_OVER = re.compile(r"\..*|__MACOSX|.*\.unfinished")
_FORMATS = "LabelMe's JSON, COCO's JSON, CVAT for images (XML) or YOLO's text files"


def read_marks(path: Path) -> list[MarkedImage]:
    """Read one file, or all the marks in a folder and below it."""
    if path.suffix.lower() == ".zip":
        raise ValueError(f"{path} is a zip file; unpack it, and name the folder")
    images = list(find_marks(path))
    if not any(image.marks for image in images):
        raise ValueError(f"{path} holds no marks; expected {_FORMATS}")
    return images


def find_marks(path: Path) -> Iterator[MarkedImage]:
    """As `read_marks`. Files of other kinds are passed over, but a damaged one is named."""
    files = visible_files(path) if path.is_dir() else [path]
    has_marks = False
    for file in files:
        with error_prefix(file):
            try:
                images = _read_file(file)
            except KeyError as error:
                raise ValueError(f"the key {error} is missing") from None
            except (TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
                raise ValueError(f"it is not laid out as {_FORMATS} ({error})") from None
            except (json.JSONDecodeError, ElementTree.ParseError) as error:
                raise ValueError(f"it is damaged: {error}") from None
        has_marks |= bool(images)
        yield from images
    yield from yolo.read([x for x in files if x.suffix.lower() == ".txt"], path, has_marks)


def visible_files(folder: Path) -> list[Path]:
    """All files below a folder, but hidden ones, macOS's in a zip file and a stopped run's."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(_PASSED_OVER.fullmatch(x) for x in file.relative_to(folder).parts)
    ]


def _read_file(file: Path) -> list[MarkedImage]:
    suffix = file.suffix.lower()
    if suffix not in (".json", ".xml"):
        return []
    if file.stat().st_size > _MAX_BYTES:
        raise ValueError(f"it is larger than {_MAX_BYTES // 10**6} MB")
    if suffix == ".xml":
        root = ElementTree.parse(file).getroot()
        return cvat.read(root, file) if root.tag == "annotations" else []
    content = json.loads(file.read_bytes())
    if isinstance(content, dict) and "shapes" in content:
        return [labelme.read(content, file)]
    return (
        coco.read(content, file) if isinstance(content, dict) and "annotations" in content else []
    )
