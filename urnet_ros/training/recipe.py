"""Recipes: YAML files that say what to train and how."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from urnet_ros.runtime.model_options import DEFAULT_MODEL
from urnet_ros.utils.errors import error_prefix
from urnet_ros.utils.resources import resource
from urnet_ros.utils.schema import Schema, validate

Fraction = Annotated[float, Field(ge=0, le=1)]
ImageSide = Annotated[int, Field(ge=32, le=2048)]
_LENGTHS = ("steps", "epochs", "minutes")


class OptimizerConfig(Schema):
    """The optimiser and its schedule. `warmup` is a fraction of the run."""

    name: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    warmup: Fraction = 0.03
    schedule: Literal["poly", "cosine"] = "poly"
    power: NonNegativeFloat = 1.0


class Loss(Schema):
    """The loss is computed at 1/`stride` of the input's size."""

    name: str = "cross_entropy"
    stride: Literal[1, 2, 4, 8] = 4
    class_balance: Fraction = 0.0  # class weight = frequency ** -class_balance
    smoothing: Fraction = 0.0
    depth: NonNegativeFloat = 0.0  # weight of the loss on a teacher's depth head


class Augment(Schema):
    """The defaults only flip; `recipes/supervised.yaml` simulates a robot's camera."""

    crop: Annotated[float, Field(ge=0.25, le=1)] = 1.0  # random crop: fraction of each side
    flip: Fraction = 0.5
    zoom: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    rotate: NonNegativeFloat = 0.0  # degrees
    tilt: Annotated[float, Field(ge=0, le=0.5)] = 0.0  # change of scale from centre to top
    low_camera: Fraction = 0.0  # probability of a low view or a close-up; see `RandomView`
    legs: Fraction = 0.0  # probability that people, if there are any, are seen from the hips down
    focal: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)  # relative to the source's focal length
    wide: Fraction = 0.0  # probability of a padded 16:9 frame
    color: Fraction = 0.0  # strength of exposure, white balance, blur and noise
    depth_noise: Fraction = 0.0  # strength of scale error, ripple and quantisation
    holes: Fraction = 0.0  # probability of a stereo camera's holes
    no_depth: Fraction = 0.0  # probability of no depth at all
    no_color: Fraction = 0.0  # probability of darkness, where there is depth
    grey_for_depth: bool = False  # both streams read the colour image, as in RGB pretraining
    cutmix: Fraction = 0.0
    views: PositiveInt | None = None  # per image, cached with a frozen backbone's tokens


class Distill(Schema):
    """Distillation from a teacher's logits and features, on labelled and unlabelled images."""

    teacher: str = "dinov2-b"
    teacher_size: tuple[ImageSide, ImageSide] | None = None  # by default the teacher's own
    unlabelled_share: Fraction = 0.875  # of each batch
    label_trust: Fraction = 0.7  # weight of a pixel's label; the teacher gets the rest
    feature_weight: NonNegativeFloat = 1.0
    feature_width: PositiveInt = 192
    photo_aspect: PositiveFloat | None = None  # true width / height of squashed photographs


class Recipe(Schema):
    """One training run. It lasts `steps`, `epochs` or `minutes`."""

    architecture: str = DEFAULT_MODEL
    options: dict[str, Any] = {}
    init: str | None = None
    keep_init: Fraction = 0.0  # weight of `init` in the saved model
    frozen: tuple[str, ...] = ()  # parts of the network that keep the weights of `init`
    input_size: tuple[ImageSide, ImageSide] = (288, 384)
    batch_size: Annotated[int, Field(ge=2)] = 8  # over all processes
    accumulation_steps: PositiveInt = 1  # parts in which a batch is run, to save memory
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    minutes: PositiveFloat | None = None
    optimizer: OptimizerConfig = OptimizerConfig()
    loss: Loss = Loss()
    augment: Augment = Augment()
    distill: Distill | None = None
    ema: Fraction = 0.999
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
            raise ValueError("augment.views cannot be combined with distill")
        if (self.keep_init or self.frozen) and not self.init:
            raise ValueError("keep_init and frozen need init")
        return self


def load_recipe(name: str | Path, overrides: Sequence[str] = (), **changes: Any) -> Recipe:
    """Read a shipped recipe or a file, then apply `changes`, then overrides such as `seed=1`."""
    try:
        settings = _merge(_read(Path(name), Path(), ()), changes)
        for override in overrides:
            settings = _merge(settings, _parse_override(override))
        with error_prefix(f"recipe {name}"):
            return validate(Recipe, settings)
    except yaml.YAMLError as error:
        raise ValueError(f"recipe {name} is not valid YAML: {error}") from None


def _read(name: Path, folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    shipped = resource("recipes")
    candidates = (folder / name, shipped / name, shipped / f"{name}.yaml".lower())
    found = [path.resolve() for path in candidates if path.is_file()]
    path = next((path for path in found if path not in children), None)
    if path is None:
        names = sorted(str(p.relative_to(shipped).with_suffix("")) for p in shipped.rglob("*.yaml"))
        problem = "extends itself" if found else f"not found; expected a file or one of {names}"
        raise ValueError(f"recipe {name} {problem}")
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
    """Merge settings recursively. A new run length replaces the old one, whatever its unit."""
    new_length = any(changes.get(name) for name in _LENGTHS)
    merged = {key: x for key, x in base.items() if not (new_length and key in _LENGTHS)}
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merge(merged[key], value) if nested else value
    return merged
