"""Recipes: YAML files that say what to train and how."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from urnet_ros.utils.resources import resource

Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=32, le=2048)]
_LENGTHS = ("steps", "epochs", "minutes")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Optimizer(_Section):
    """How weights move. `warmup` is a share of the run."""

    name: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    warmup: Share = 0.03
    schedule: Literal["poly", "cosine"] = "poly"
    power: NonNegativeFloat = 1.0


class Loss(_Section):
    """Labels are compared at 1/`stride` of the input's size."""

    name: str = "cross_entropy"
    stride: Literal[1, 2, 4, 8] = 4
    class_balance: Share = 0.0  # a class weighs its frequency to the minus this power
    smoothing: Share = 0.0
    depth: NonNegativeFloat = 0.0  # weight of a teacher's depth head


class Augment(_Section):
    """The defaults only mirror; `recipes/supervised.yaml` imitates a robot's camera."""

    crop: Annotated[float, Field(ge=0.25, le=1)] = 1.0  # share of each side that a step sees
    flip: Share = 0.5
    zoom: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    rotate: NonNegativeFloat = 0.0  # degrees
    tilt: Annotated[float, Field(ge=0, le=0.5)] = 0.0  # change of scale from centre to top
    low_camera: Share = 0.0  # chance of a low view, or else a close-up; see `View`
    wide: Share = 0.0  # chance of a padded 16:9 frame
    color: Share = 0.0  # strength of exposure, white balance, blur and noise
    depth_noise: Share = 0.0  # strength of scale error, ripple and quantisation
    holes: Share = 0.0  # chance of a stereo camera's holes
    no_depth: Share = 0.0  # chance of no depth at all
    grey_for_depth: bool = False  # both streams read the colour image, as in RGB pretraining
    cutmix: Share = 0.0
    views: PositiveInt | None = None  # of each image, kept with a frozen backbone's tokens


class Distill(_Section):
    """Learning from a teacher's labels and features, on labelled and unlabelled images."""

    teacher: str = "dinov2-b"
    unlabelled_share: Share = 0.875  # of each batch
    label_trust: Share = 0.7  # where a pixel has a label; the teacher has the rest
    feature_weight: NonNegativeFloat = 1.0
    feature_width: PositiveInt = 192
    photo_aspect: PositiveFloat | None = None  # true width / height of squashed photographs


class Recipe(_Section):
    """One training run. It lasts `steps`, `epochs` or `minutes`."""

    architecture: str = "urnet-t"
    options: dict[str, Any] = {}
    init: str | None = None
    keep_init: Share = 0.0  # share of `init` in the saved weights
    input_size: tuple[Side, Side] = (288, 384)
    batch_size: Annotated[int, Field(ge=2)] = 8  # over all processes
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    minutes: PositiveFloat | None = None
    optimizer: Optimizer = Optimizer()
    loss: Loss = Loss()
    augment: Augment = Augment()
    distill: Distill | None = None
    ema: Share = 0.999
    precision: Literal["auto", "float32"] = "auto"
    compile: bool = False
    save_minutes: NonNegativeFloat = 5.0
    seed: NonNegativeInt = 0

    @property
    def crop_size(self) -> list[int]:
        return [round(side * self.augment.crop) for side in self.input_size]

    @model_validator(mode="after")
    def _has_one_length(self) -> "Recipe":
        if sum(getattr(self, name) is not None for name in _LENGTHS) != 1:
            raise ValueError("expected exactly one of steps, epochs and minutes")
        if self.distill and self.augment.views:
            raise ValueError("augment.views does not go with distill")
        if self.keep_init and not self.init:
            raise ValueError("keep_init needs init")
        return self


def load_recipe(name: str | Path, overrides: Sequence[str] = (), **changes: Any) -> Recipe:
    """Read a shipped recipe or a file, then apply `changes`, then overrides such as `seed=1`."""
    try:
        settings = _merge(_read(Path(name), Path(), ()), changes)
        for override in overrides:
            settings = _merge(settings, _parse_override(override))
        return Recipe(**settings)
    except yaml.YAMLError as error:
        raise ValueError(f"recipe {name} is not valid YAML: {error}") from None
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise ValueError(f"recipe {name}: {'; '.join(faults)}") from None


def _read(name: Path, beside: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    shipped = resource("recipes")
    places = (beside / name, shipped / name, shipped / f"{name}.yaml".lower())
    found = [path.resolve() for path in places if path.is_file()]
    path = next((path for path in found if path not in children), None)
    if path is None:
        names = sorted(str(p.relative_to(shipped).with_suffix("")) for p in shipped.rglob("*.yaml"))
        fault = "extends itself" if found else f"not found; expected a file or one of {names}"
        raise ValueError(f"recipe {name} {fault}")
    with path.open("rb") as file:
        settings = yaml.safe_load(file)
    if not isinstance(settings, dict) or not all(isinstance(key, str) for key in settings):
        raise ValueError(f"recipe {path} holds no settings; expected lines such as `steps: 1000`")
    if parent := settings.pop("extends", None):
        return _merge(_read(Path(str(parent)), path.parent, (*children, path)), settings)
    return settings


def _parse_override(override: str) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    if not equals:
        raise ValueError(f"the setting {override!r} has no value; expected KEY=VALUE")
    value = yaml.safe_load(text)
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return value


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Overlay settings. A new length replaces the old one, whatever its unit."""
    new_length = any(changes.get(name) for name in _LENGTHS)
    merged = {key: x for key, x in base.items() if not (new_length and key in _LENGTHS)}
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merge(merged[key], value) if nested else value
    return merged
