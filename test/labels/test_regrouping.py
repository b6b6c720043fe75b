import pytest

from urnet_ros.labels.label_set import LabelSet, nyu40
from urnet_ros.labels.regrouping import load_regrouping

SOURCE = LabelSet.from_names(["wall", "floor", "floor mat", "no"])
CLEAN = """classes:
  - name: ground
    color: [1, 2, 3]
    from: [floor, floor mat]
  - name: no
  - name: other
    rest: true
"""


def load(tmp_path, content):
    path = tmp_path / "my set.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_regrouping(path, SOURCE)


@pytest.mark.parametrize(
    ("name", "count", "mat"),
    [("nyu40", 40, "floor mat"), ("NYU13", 13, "floor"), ("navigation", 7, "floor")],
)
def test_shipped_sets_cover_the_model_in_colours_that_can_be_told_apart(name, count, mat):
    label_set, targets = load_regrouping(name, nyu40())
    assert set(targets) == set(range(count))
    assert len(set(label_set.colors) - {(0, 0, 0)}) == count
    assert label_set.names[targets[nyu40().names.index("floor mat")]] == mat


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("floor mat", "Floor_Mat").replace("true", "True"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    label_set, targets = load(tmp_path, content)
    assert label_set.names == ("ground", "no", "other")
    assert label_set.colors[:2] == ((1, 2, 3), SOURCE.colors[3])
    assert targets == (2, 0, 0, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("classes:", "labels:", "classes: Field required"),
        ("name: no", "from: no", "classes.1.name: Field required"),
        ("color", "colour", "colour"),
        ("[1, 2, 3]", "[1, 2, 300]", "classes.0.color.2: .*255.*300"),
        ("[1, 2, 3]", "[0.1, 0.2, 0.3]", "classes.0.color.0: .*integer"),
        ("floor mat", "flor mat", "did you mean 'floor mat'"),
        ("floor mat", "no", "in both 'ground' and 'no'"),
        ("name: other", "name: Ground", "listed twice"),
        ("rest: true", "from: []", "no class takes wall"),
        ("name: no", "{name: no, rest: true}", "only one class"),
        ("floor mat]", "[floor mat]]", "classes.0.from.1: .*string"),
        ("floor mat]", "floor mat", "line 4"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=rf"(?s)my set\.yaml.*{message}"):
        load(tmp_path, CLEAN.replace(old, new))


def test_an_unknown_name_lists_the_shipped_sets():
    with pytest.raises(ValueError, match="navigation, nyu13, nyu40"):
        load_regrouping("nyu", SOURCE)


def test_any_names_get_colours_of_their_own():
    label_set = LabelSet.from_names(["Floor", *map(str, range(254))])
    assert label_set.colors[0] == nyu40().colors[1]
    assert len(set(label_set.colors)) == 255


def test_floors_and_things_follow_the_file_the_members_or_the_name(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        """classes:
  - {name: walkway, from: floor}
  - {name: floor mat, floor: false}
  - {name: seat, from: [chair, sofa]}
  - {name: human, from: [person, clothes]}
  - {name: table, thing: false}
  - {name: door, thing: true}
  - {name: other, rest: true}"""
    )
    mine = load_regrouping(tmp_path / "mine.yaml", nyu40()).label_set
    assert (mine.floor_ids, mine.thing_ids) == ((0,), (2, 3, 5))
    navigation = load_regrouping("navigation", nyu40()).label_set
    assert navigation.thing_ids == navigation.ids(["furniture", "person"])
    assert nyu40().floor_ids == nyu40().ids(["floor", "floor mat"])


def test_a_label_set_fits_a_model_that_learnt_its_classes():
    merged = load_regrouping("navigation", nyu40()).label_set
    found = load_regrouping("navigation", LabelSet.from_names([*merged.names, "cable"]))
    assert found.label_set == merged and found.label_set.thing_ids == merged.thing_ids
    assert found.targets == (*range(len(merged.names)), *merged.ids(["obstacle"]))
