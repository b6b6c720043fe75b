"""Camera presets: where each driver publishes colour and aligned depth."""

import posixpath
import re
from dataclasses import dataclass, replace
from typing import Any

import yaml

from urnet_ros.utils.resources import resource


@dataclass(frozen=True)
class Preset:
    """An entry of config/cameras.yaml, which describes the fields."""

    prefix: str
    color: str
    depth: str
    frame: str
    start: str
    driver: dict[str, Any] | None = None
    color_since: dict[str, str] | None = None

    def for_version(self, version: str) -> "Preset":
        """Take the colour topic of this release of the driver."""
        renamed = (self.color_since or {}).items()
        topics = [topic for since, topic in renamed if _numbers(version) >= _numbers(since)]
        return replace(self, color=topics[-1]) if topics else self

    def placed(self, namespace: str, prefix: str = "") -> "Preset":
        """Make the prefix, or another one, absolute: a relative one lies below `namespace`."""
        absolute = posixpath.join("/", namespace, prefix or self.prefix)
        return replace(self, prefix=posixpath.normpath(absolute))

    def topics(self, color: str = "", depth: str = "") -> dict[str, str]:
        """Map each input of the node to this camera's topic, or to the image topics given."""
        topics = {}
        for stream, given, own in (("color", color, self.color), ("depth", depth, self.depth)):
            image = given or posixpath.join(self.prefix, own)
            topics[f"{stream}/image"] = image
            folder = posixpath.dirname(re.sub("/(compressed|compressedDepth|zstd)$", "", image))
            topics[f"{stream}/camera_info"] = posixpath.join(folder, "camera_info")
        return topics

    def driver_arguments(self) -> dict[str, str]:
        """Give the launch arguments that make the driver publish below the prefix."""
        namespace, name = posixpath.split(self.prefix)
        templates = self.driver["arguments"] if self.driver else {}
        return {key: text.format(namespace=namespace, name=name) for key, text in templates.items()}


def _numbers(version: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", version)))


def presets() -> dict[str, Preset]:
    """Read every preset."""
    entries = yaml.safe_load((resource("config") / "cameras.yaml").read_bytes())
    return {name: Preset(**fields) for name, fields in entries.items()}


def preset(name: str) -> Preset:
    """Look a preset up, whatever the letter case: OAK-D is oak_d."""
    known = presets()
    key = name.lower().replace("-", "_")
    if key not in known:
        raise ValueError(f"there is no camera preset '{name}'; the presets are {', '.join(known)}")
    return known[key]
