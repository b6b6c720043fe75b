"""What a model was made from, and on what terms."""

from pathlib import Path

from urnet_ros.data.dataset import Dataset
from urnet_ros.runtime import weights
from urnet_ros.training.distill.job import has_teacher_outputs
from urnet_ros.training.recipe import Recipe

_OUR_TERMS = "non-commercial research and education only"


def sources_of(model: str | Path) -> dict[str, str]:
    """What a model passes on to one that starts or learns from it."""
    path = weights.locate(model)
    sources = weights.read_info(path).sources or {path.name: "terms not recorded"}
    is_ours = path.resolve() in map(Path.resolve, weights.shipped().values())
    return sources | ({f"urnet_ros's {path.stem}": _OUR_TERMS} if is_ours else {})


def data_sources(recipe: Recipe, *datasets: Dataset | None) -> dict[str, str]:
    """What a run adds to its start's: the data, and the teacher unless a packed job names it."""
    used = list(filter(None, datasets))
    needs_teacher = recipe.distill and not has_teacher_outputs(used[0])
    teacher = sources_of(recipe.distill.teacher) if recipe.distill and needs_teacher else {}
    return teacher | {name: terms for x in used for name, terms in x.sources.items()}
