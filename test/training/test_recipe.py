import pytest

from urnet_ros.training.recipe import load_recipe
from urnet_ros.utils.resources import resource

CLEAN = "extends: supervised\nsteps: 7\noptimizer:\n  learning_rate: 1e-4\n"


@pytest.mark.parametrize("path", sorted(resource("recipes").glob("*.yaml")), ids=lambda p: p.stem)
def test_a_shipped_recipe_loads_by_name(path):
    assert load_recipe(path.stem) == load_recipe(path.stem.upper()) == load_recipe(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_extends_another_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "my recipe.yaml"
    path.write_bytes(f"\n{CLEAN}\n".replace("\n", "\r\n").encode(encoding))
    recipe = load_recipe(path, ["augment.holes=0"])
    assert (recipe.steps, recipe.epochs, recipe.optimizer.learning_rate) == (7, None, 1e-4)
    assert (recipe.augment.holes, recipe.augment.color) == (0, 1)


def test_a_recipe_may_have_the_name_of_the_shipped_one_that_it_extends(tmp_path):
    (tmp_path / "supervised.yaml").write_text("extends: supervised.yaml\nseed: 3\n")
    assert load_recipe(tmp_path / "supervised.yaml") == load_recipe("supervised", ["seed=3"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "batchsize: 4\n", "batchsize: Extra inputs"),
        (CLEAN + "batch_size: -4\n", "batch_size: .*greater"),
        (CLEAN + "minutes: 3\n", "exactly one of steps, epochs and minutes"),
        ("steps: [1\n", "not valid YAML"),
        ("", "holds no settings"),
        ("extends: mine.yaml\n", "extends itself"),
        ("extends: nothing\n", "not found.*supervised"),
    ],
)
def test_a_faulty_recipe_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ValueError, match=message):
        load_recipe(tmp_path / "mine.yaml")
