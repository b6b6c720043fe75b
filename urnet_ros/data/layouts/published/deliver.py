"""DeLiVER: `<kind>/<weather>/<split>/<scene>/<id>_<kind>_front.png`. Its depth has no unit."""

from functools import partial
from pathlib import Path

from urnet_ros.data.dataset import Dataset
from urnet_ros.data.images import list_images, read_color
from urnet_ros.data.layouts.common import FrameFiles, LabelIds, read_relative_depth
from urnet_ros.labels.label_set import LabelSet

CLASSES = (
    *("building", "fence", "other", "pedestrian", "pole", "road line", "road", "sidewalk"),
    *("vegetation", "car", "wall", "traffic sign", "sky", "ground", "bridge", "rail track"),
    *("ground rail", "traffic light", "static", "dynamic", "water", "terrain", "two-wheeler"),
    *("bus", "truck"),
)
_IDS = LabelIds.from_one(len(CLASSES), ignored=(0, 255))


def splits(root: Path) -> list[str]:
    names = ("train", "val", "test")
    return [split for split in names if any(root.glob(f"img/*/{split}/*/*_rgb_front.png"))]


def load(root: Path, split: str) -> Dataset:
    files = {}
    for scene in sorted(filter(Path.is_dir, root.glob(f"img/*/{split}/*"))):
        for color in list_images(scene):
            below = scene.relative_to(root / "img")
            depth, labels = (
                root / kind / below / color.name.replace("_rgb", f"_{kind}")
                for kind in ("depth", "semantic")
            )
            files[(below / color.stem).as_posix()] = (color, depth, labels)
    read_red = partial(_IDS.read, reader=lambda path: read_color(path)[..., 0])
    read = FrameFiles(files, read_relative_depth, read_red)
    return Dataset(LabelSet.from_names(CLASSES), list(files), read, metric=False)
