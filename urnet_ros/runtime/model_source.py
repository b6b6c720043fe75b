"""What a back end compiles. One that finds its compilation in the cache never loads torch."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from urnet_ros.runtime import weights

if TYPE_CHECKING:
    from urnet_ros.runtime.graph import FrameGraph

Shape = tuple[int, int, int]  # frames, height, width

INPUTS = ("rgb", "depth")
OUTPUTS = ("logits", "confidence")


@dataclass(frozen=True)
class ModelSource:
    """A weights file, and the group of each of its classes if they are regrouped."""

    path: Path
    targets: tuple[int, ...] = ()

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

    @property
    def key(self) -> tuple[str, tuple[int, ...]]:
        """Equal for sources that give the same graph, wherever their files lie."""
        return self.digest, self.targets

    def graph(self) -> "FrameGraph":
        from urnet_ros.nets import fuse
        from urnet_ros.runtime.graph import FrameGraph

        net, info = weights.load(self.path)
        return FrameGraph(fuse(net), info.normalisation, self.targets).eval()
