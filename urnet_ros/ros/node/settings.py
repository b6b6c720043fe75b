"""The node's parameters: their defaults, their meaning and the values they allow.

The launch file reads this on the system's Python, so it must not import OpenCV or torch.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from urnet_ros.camera.pairing import MAX_GAP, SECOND
from urnet_ros.labels.label_set import LabelSet

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def _setting(default: Any, description: str, **rules: Any) -> Any:
    """Rules are `limits` (lowest, highest), `choices`, and `live`: it may change while running."""
    return field(default=default, metadata={"description": description, **rules})


@dataclass(frozen=True)
class Settings:
    """One field for each parameter."""

    model: str = _setting("urnet-t", "A shipped model's name, or the path of a weights file.")
    backend: str = _setting("", "Inference back end; empty takes the fastest present.")
    device: str = _setting("", "Device to run on; empty takes the fastest present.")
    precision: str = _setting("", "Number format; empty follows the hardware.")
    threads: int = _setting(0, "Processor threads for inference; 0 takes all.", limits=(0, 1024))
    input_size: tuple[int, ...] = _setting(
        (0, 0), "Height and width entering the network; 0, 0 is the model's.", limits=(0, 2048)
    )
    label_set: str = _setting("", "A shipped label set or a file; empty keeps the model's classes.")
    color_transport: str = _setting(
        "raw", "Form of the colour topic.", choices=("raw", "compressed")
    )
    depth_transport: str = _setting(
        "raw", "Form of the depth topic.", choices=("raw", "compressedDepth", "compressed")
    )
    reliability: str = _setting(
        "auto",
        "QoS of the inputs; auto follows their publishers.",
        choices=("auto", "reliable", "best_effort"),
    )
    max_stamp_gap: float = _setting(
        MAX_GAP / SECOND,
        "Most seconds between a pair's stamps; half a frame is never exceeded.",
        limits=(0.0, 10.0),
    )
    autostart: bool = _setting(True, "Configure and activate without a lifecycle manager.")
    depth_stamp_offset: float = _setting(
        0.0, "Seconds by which depth is stamped later than colour.", limits=(-4e9, 4e9), live=True
    )
    depth_scale: float = _setting(
        0.0, "Metres for each unit of depth; 0 goes by the encoding.", limits=(0.0, 1.0), live=True
    )
    max_rate: float = _setting(
        0.0, "Most frames labelled each second; 0 is no limit.", limits=(0.0, 1000.0), live=True
    )
    overlay_opacity: float = _setting(
        0.5, "Weight of the class colours in ~/overlay.", limits=(0.0, 1.0), live=True
    )
    confidence_threshold: float = _setting(
        0.0, "Pixels with less confidence get the label 255.", limits=(0.0, 1.0), live=True
    )
    mask_classes: tuple[str, ...] = _setting(("person",), "The classes in ~/mask.", live=True)

    def changed(self, values: dict[str, Any]) -> "Settings":
        """Give a copy with new values, or raise a ValueError that names the first bad one."""
        return replace(self, **{name: _checked(name, value) for name, value in values.items()})

    def check_live_change(self, new: "Settings", label_set: LabelSet) -> None:
        """Refuse what a node with a loaded model cannot take on."""
        for name, setting in FIELDS.items():
            if getattr(new, name) != getattr(self, name) and not setting.metadata.get("live"):
                raise ValueError(f"{name} changes only while the node is unconfigured")
        new.mask_ids(label_set)

    def mask_ids(self, label_set: LabelSet) -> tuple[int, ...]:
        """Look up the classes of the mask. A model need not have the default one."""
        try:
            return label_set.ids(self.mask_classes)
        except ValueError as error:
            if self.mask_classes == Settings.mask_classes:
                return ()
            raise ValueError(f"mask_classes: {error}") from None

    def segmenter_options(self) -> dict[str, Any]:
        """Give the arguments for `Segmenter`, without those left to it."""
        names = ("model", "backend", "device", "precision", "threads", "label_set")
        options = {name: getattr(self, name) for name in names if getattr(self, name)}
        return {**options, "input_size": self.input_size} if any(self.input_size) else options


FIELDS = {setting.name: setting for setting in fields(Settings)}


def _checked(name: str, value: Any) -> Any:
    default: Any = FIELDS[name].default
    if not isinstance(default, tuple):
        return _scalar(name, value, type(default))
    if isinstance(value, str):
        numeric = type(default[0]) is int
        value = [int(x) if numeric and x.strip().isdecimal() else x for x in value.split(",")]
    if value is None or isinstance(value, bool | int | float):
        raise ValueError(f"{name} is {value!r}; expected a list")
    items = tuple(_scalar(name, item, type(default[0])) for item in value)
    if name == "input_size" and len(items) != 2:
        raise ValueError(f"{name} is {list(items)}; expected [height, width]")
    return tuple(item for item in items if item != "")


def _scalar(name: str, value: Any, kind: Any) -> Any:
    rules = FIELDS[name].metadata
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise ValueError(f"{name} is {value!r}; expected {_KINDS[kind]}")
    if "choices" in rules:
        choices = {choice.lower(): choice for choice in rules["choices"]}
        if value.strip().lower() not in choices:
            raise ValueError(f"{name} is {value!r}; expected one of {', '.join(rules['choices'])}")
        return choices[value.strip().lower()]
    if "limits" in rules and not rules["limits"][0] <= value <= rules["limits"][1]:
        lowest, highest = rules["limits"]
        raise ValueError(f"{name} is {value}; expected {lowest:g} to {highest:g}")
    return value.strip() if kind is str else value
