"""Finds the colour, depth and label files of each frame, however people have named them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from urnet_ros.data.images import IMAGE_SUFFIXES, list_images

KINDS = {
    "color": ("rgb", "color", "colour", "images", "image", "img", "imgs"),
    "depth": ("depth", "depths", "aligned_depth"),
    "labels": ("labels", "label", "label40", "masks", "mask", "annotations", "semantic", "gt"),
}
_KIND_WORDS = {word for words in KINDS.values() for word in words} | {"aligned", "seg", "d"}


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


def find_folder(root: Path, kind: str) -> Path | None:
    """The folder of `color`, `depth` or `labels`, under any of its usual names."""
    return find(root, *KINDS[kind])


def frame_key(name: str) -> str:
    """What a frame's files share: `Hall/07_RGB.jpg` and `hall/depth-07.png` give `hall/07`."""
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
    return match_frames(indexes, dict(sorted(wanted.items())))


def match_frames(
    indexes: list[ImageIndex], wanted: dict[str, Path] | dict[str, str]
) -> dict[str, tuple[Path, ...]]:
    """As `match_files` for chosen frames, each given with what calls for it."""
    files = {key: tuple(index.partner(key, of) for index in indexes) for key, of in wanted.items()}
    return {indexes[0].name(key): paths for key, paths in files.items()}


def _walk(folder: Path) -> Iterable[Path]:
    for parent, children, _ in os.walk(folder, followlinks=True):
        children[:] = sorted(name for name in children if not name.startswith((".", "__MACOSX")))
        yield from list_images(Path(parent))
