"""The names that have a meaning in a folder of images or a data set, in lower case."""

KINDS = {
    "color": ("rgb", "color", "colour", "images", "image", "img", "imgs", "img_dir", "jpegimages"),
    "depth": ("depth", "depths", "aligned_depth"),
    "labels": (
        *("labels", "label", "label40", "masks", "mask", "annotations", "semantic", "gt"),
        *("ann_dir", "segmentationclass"),
    ),
}
SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
CLASS_LISTS = ("classes.txt", "class_names.txt", "classes.csv", "_classes.csv")
COLOR_LISTS = ("labelmap.txt", "label_colors.txt", "class_dict.csv")
DATASET_YAML = ("dataset.yaml", "dataset.yml")
INTRINSICS = "intrinsics.json"

READ_NAMES = frozenset(
    {
        *(name for names in KINDS.values() for name in names),
        *(name + suffix for names in SPLITS.values() for name in names for suffix in ("", ".txt")),
        *(*CLASS_LISTS, *COLOR_LISTS, *DATASET_YAML, INTRINSICS, "metadata.yaml"),
    }
)
"""A new entry of such a name changes how its folder is read."""
