"""Finds the colour, depth and label files of each frame, however people have named them."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from urnet_ros.data.file_names import KINDS, SPLITS
from urnet_ros.data.images import IMAGE_SUFFIXES, list_images, refuse_unread_format
from urnet_ros.data.output_marks import marked_names

_KIND_WORDS = {word for words in KINDS.values() for word in words} | {"aligned", "seg", "d"}
_LEADING_ZEROS = re.compile(r"(\d\.\d+)|(?<!\d)0+(?=\d)")  # but not those of a fraction


def find(folder: Path, *names: str) -> Path | None:
    """The entry of a folder that has one of these names, in any letter case."""
    wanted = {name.casefold() for name in names}
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    found = [path for path in entries if path.name.casefold() in wanted]
    if len(found) > 1:
        raise ValueError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def require(folder: Path, *names: str) -> Path:
    """As `find`, for an entry that must be there."""
    if found := find(folder, *names):
        return found
    raise ValueError(f"{folder} has no {' or '.join(names)}")


def find_setting(root: Path, *names: str) -> Path | None:
    """As `find`. A split's folder, such as `val/`, also has the files of its data set."""
    folder = Path(os.path.abspath(root))
    is_split = any(folder.name.casefold() in spellings for spellings in SPLITS.values())
    return find(root, *names) or (find(folder.parent, *names) if is_split else None)


def find_folder(root: Path, kind: str) -> Path | None:
    """The folder of `color`, `depth` or `labels`, under any of its usual names."""
    return find(root, *KINDS[kind])


def frame_key(name: str) -> str:
    """What a frame's files share: `Hall/007_RGB.jpg` and `hall/depth-7.png` give `hall/7`."""
    return _bare_name(_LEADING_ZEROS.sub(r"\1", unicodedata.normalize("NFC", name)))


def _bare_name(name: str) -> str:
    path = PurePosixPath(name.casefold().replace("\\", "/"))
    stem = path.stem if path.suffix in IMAGE_SUFFIXES else path.name
    words = [word for word in re.split(r"[-_. ]+", stem) if word not in _KIND_WORDS]
    key = re.sub(rf"^({'|'.join(_KIND_WORDS - {'d'})})(?=\d)", "", "_".join(words))
    return str(path.parent / key)


class ImageIndex:
    """The images in a folder and below it, by frame."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, Path] = {}
        for path in _walk(folder):
            key = frame_key(path.relative_to(folder).as_posix())
            if (other := self.files.setdefault(key, path)) != path:
                raise ValueError(f"{other} and {path} are the same frame; keep one")
        if not self.files:
            for path in sorted(folder.rglob("[!.]*")):
                refuse_unread_format(path)

    def partner(self, key: str, of: object) -> Path:
        """The file of a frame, which the file or line `of` calls for."""
        if key not in self.files:
            raise ValueError(f"{of} has no image of the same name in {self.folder}")
        return self.files[key]

    def name(self, key: str) -> str:
        """A frame's name as its file spells it."""
        return self.files[key].relative_to(self.folder).with_suffix("").as_posix()


def match_files(*folders: Path) -> dict[str, tuple[Path, ...]]:
    """Each frame's name, with its file in every folder. No file may be left over."""
    indexes = [ImageIndex(folder) for folder in folders]
    wanted = {key: path for index in reversed(indexes) for key, path in index.files.items()}
    in_order = sorted(wanted.items(), key=lambda frame: _bare_name(str(frame[1])))
    return match_frames(indexes, dict(in_order))


def match_frames(
    indexes: list[ImageIndex], wanted: dict[str, Path] | dict[str, str]
) -> dict[str, tuple[Path, ...]]:
    """As `match_files` for chosen frames, each given with what calls for it."""
    files = {key: tuple(index.partner(key, of) for index in indexes) for key, of in wanted.items()}
    return {indexes[0].name(key): paths for key, paths in files.items()}


def input_images(folder: Path) -> list[Path]:
    """As `list_images`, without the pictures that `urnet` has written among them."""
    outputs = marked_names(folder)
    return [path for path in list_images(folder) if path.name not in outputs]


def _walk(folder: Path) -> Iterable[Path]:
    for parent, children, _ in os.walk(folder, followlinks=True):
        outputs = marked_names(Path(parent))
        visible = (name for name in children if not name.startswith((".", "__MACOSX")))
        children[:] = sorted(set(visible) - outputs)
        yield from input_images(Path(parent))
