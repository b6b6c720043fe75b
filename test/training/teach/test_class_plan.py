import pytest

from urnet_ros.data.marks.shapes import Mark, MarkedImage
from urnet_ros.labels.label_set import nyu40
from urnet_ros.training.teach.class_plan import plan_classes

MARKS = [
    MarkedImage(None, "a", None, [Mark.of(name, "points", [1, 1]) for name in ("Dock", "chair")])
]


def test_marks_and_words_combine_and_known_classes_stay(caplog):
    plan = plan_classes(["dock", "pipes", "Floor_Mat"], MARKS, nyu40())
    assert plan.label_set.names == (*nyu40().names, "Dock", "pipes")
    assert (list(plan.new_ids), plan.words[2], 1 in plan.words) == (
        [40, 41],
        ["pipes"],
        False,
    )
    assert "wall" in plan.words[0] and "pipe" not in plan.words[0]
    assert "knows chair, Floor_Mat already" in caplog.text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["chair"], "knows chair already"),
        (["x" * 99], "commas"),
        (list(map(str, range(216))), "too many"),
    ],
)
def test_words_that_cannot_be_taught_are_refused(words, message):
    with pytest.raises(ValueError, match=message):
        plan_classes(words, [], nyu40())


def test_from_scratch_whatever_has_no_word_is_other():
    assert plan_classes(["cable"], [], None).label_set.names == ("cable", "other")
    assert plan_classes([], MARKS, None).label_set.names == ("Dock", "chair", "other")
    assert plan_classes(["floor", "wall"], [], None).label_set.names == ("floor", "wall")


def test_a_label_set_gives_its_members_as_words():
    plan = plan_classes([], [], None, "navigation")
    words = {plan.new[id_ - 1]: own for id_, own in plan.words.items()}
    assert words["floor"][:2] == ["floor", "floor mat"]
    assert {"box", "plant"} < set(words["obstacle"]) and not plan.has_other


@pytest.mark.parametrize(("words", "label_set"), [([], "navigation"), (["floor", "pallet"], "")])
def test_from_scratch_a_carpet_is_floor(words, label_set):
    plan = plan_classes(words, [], None, label_set)
    assert [id_ for id_, own in plan.words.items() if "carpet" in own] == [1]
    assert plan.new[0] == "floor"
