"""What a folder's intrinsics.json and dataset.yaml say about its camera and its labels."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from urnet_ros.camera.calibration import Calibration
from urnet_ros.camera.camera_setup import CameraSetup, Remedies
from urnet_ros.data.file_matching import find_setting
from urnet_ros.data.file_names import DATASET_YAML, INTRINSICS
from urnet_ros.utils.errors import error_prefix
from urnet_ros.utils.schema import ONE_OR_MANY, Schema, read_yaml, validate

logger = logging.getLogger(__name__)

MAX_ID = 65535
_KEY_SPELLINGS = {"colour": "color", "rgb": "color", "depth_to_colour": "depth_to_color"}
_REMEDIES = Remedies(
    alignment=f"Register it first, or give both cameras and 'depth_to_color' in {INTRINSICS}",
    depth_scale="In dataset.yaml, 'depth_scale: 0.001' gives the metres per stored unit, and "
    "'depth: relative' says that there is none. Without labels, --depth-scale 0.001 does too",
)


class DatasetYaml(Schema):
    """The content of dataset.yaml."""

    ignore_id: Annotated[list[Annotated[int, Field(ge=-MAX_ID, le=MAX_ID)]] | None, ONE_OR_MANY] = (
        None
    )
    depth_scale: float = Field(default=0.0, gt=0, le=1)  # metres per stored unit
    depth: Annotated[Literal["metric", "relative"], BeforeValidator(lambda x: str(x).lower())] = (
        "metric"
    )

    @classmethod
    def of(cls, root: Path) -> "DatasetYaml":
        """Read a folder's file, if it has one."""
        if not (path := find_setting(root, *DATASET_YAML)):
            return cls()
        with error_prefix(path):
            return read_yaml(path, cls)


class _Pinhole(Schema, extra="ignore"):
    width: int
    height: int
    fx: float
    fy: float
    cx: float = Field(validation_alias=AliasChoices("ppx", "cx"))  # librealsense's names first
    cy: float = Field(validation_alias=AliasChoices("ppy", "cy"))
    distortion: tuple[float, ...] = Field((), validation_alias=AliasChoices("coeffs", "distortion"))
    fisheye: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_open3d(cls, found: Any) -> Any:
        """Open3D lists the camera matrix column by column."""
        if not (isinstance(found, dict) and "intrinsic_matrix" in found):
            return found
        fx, _, _, _, fy, _, cx, cy, _ = np.ravel(found["intrinsic_matrix"]).tolist()
        return found | {"fx": fx, "fy": fy, "cx": cx, "cy": cy}


class _IntrinsicsJson(Schema, extra="ignore"):
    color: _Pinhole
    depth: Annotated[_Pinhole | None, BeforeValidator(lambda x: x or None)] = None
    depth_to_color: Annotated[
        Annotated[list[float], Field(min_length=16, max_length=16)] | None,
        BeforeValidator(lambda rows: rows and np.ravel(rows).tolist()),
    ] = None


def read_setup(root: Path, depth_scale: float = 0.0) -> CameraSetup:
    """The camera of a folder's images. A `depth_scale` overrides what dataset.yaml says."""
    if not depth_scale:
        stated = DatasetYaml.of(root)
        if stated.depth == "relative":
            return CameraSetup(metric=False)
        depth_scale = stated.depth_scale
    path = find_setting(root, INTRINSICS) or root / INTRINSICS
    with error_prefix(path):
        color, depth, pose = _read_intrinsics(path)
    return CameraSetup(color, depth, pose, depth_scale, remedies=_REMEDIES)


def _with_usual_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    lowered = ((key.strip().lower(), value) for key, value in pairs)
    return {_KEY_SPELLINGS.get(key, key): value for key, value in lowered}


def _read_intrinsics(path: Path) -> tuple[Calibration | None, Calibration | None, Any]:
    """Give the colour camera, the depth camera and the pose between them, as far as stated."""
    if not path.is_file():
        return None, None, None
    try:
        content = json.loads(path.read_bytes(), object_pairs_hook=_with_usual_keys)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    keys = content.keys() if isinstance(content, dict) else set()
    try:
        found = validate(_IntrinsicsJson, {"color": content} | (content if keys else {}))
    except ValueError as error:
        if "depth" in keys:  # it may show that depth is unaligned
            raise
        logger.warning("warning: %s is ignored: %s", path, error)
        return None, None, None
    color, depth = (
        Calibration(**x.model_dump()) if x else None for x in (found.color, found.depth)
    )
    return color, depth, found.depth_to_color and np.reshape(found.depth_to_color, (4, 4))
