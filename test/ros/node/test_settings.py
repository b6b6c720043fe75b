from pathlib import Path

import pytest

from urnet_ros.labels.label_set import LabelSet
from urnet_ros.ros.node.settings import PARAMETERS, NodeSettings
from urnet_ros.stream.outputs import LATCHED_OUTPUTS, OUTPUTS


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("max_rate", 10, 10.0),
        ("depth_transport", " CompressedDepth", "compressedDepth"),
        ("mask_classes", "person, chair", ("person", "chair")),
        ("mask_classes", [""], ()),
        ("backend", "", "auto"),
        ("input_size", [96, 128], (96, 128)),
    ],
)
def test_values_are_taken_as_users_type_them(name, typed, value):
    assert getattr(NodeSettings(**{name: typed}), name) == value


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_rate", -1),
        ("max_rate", float("nan")),
        ("max_rate", True),
        ("threads", 1.5),
        ("reliability", "sure"),
        ("input_size", [96]),
        ("input_size", 96),
        ("mask_classes", [1]),
        ("mask_classes", None),
        ("model", None),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=f"{name} is .*expected"):
        NodeSettings(**{name: value})


def test_a_size_may_be_typed_without_brackets():
    assert NodeSettings(input_size="480, 640").input_size == (480, 640)


def test_only_the_default_mask_class_may_be_missing():
    label_set = LabelSet.from_names(["soil", "weed"])
    assert label_set.mask_ids(NodeSettings().mask_classes) == ()
    with pytest.raises(ValueError, match="no class 'crop'"):
        label_set.mask_ids(["crop"])


def test_the_reference_lists_every_parameter_and_output():
    page = (Path(__file__).parents[3] / "docs/node.md").read_text()
    names = [*PARAMETERS, *(f"~/{output.name}" for output in (*OUTPUTS, *LATCHED_OUTPUTS))]
    assert [name for name in names if f"`{name}`" not in page] == []
