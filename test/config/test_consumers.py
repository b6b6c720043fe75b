"""The example configurations name only topics and classes that the node has."""

import re

import pytest
import yaml

from urnet_ros.labels.label_set import UNLABELLED, nyu40
from urnet_ros.labels.regrouping import load_regrouping
from urnet_ros.ros.launching.presets import preset
from urnet_ros.stream.outputs import LATCHED_OUTPUTS, OUTPUTS
from urnet_ros.stream.spatial_options import SpatialOptions
from urnet_ros.stream.terrain import RAISED
from urnet_ros.utils.resources import resource

TYPES = {output.name: output.type.split("/")[-1] for output in (*OUTPUTS, *LATCHED_OUTPUTS)}


def read(name):
    return yaml.safe_load((resource("config") / name).read_text())


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("consumers/nav2.yaml", ["Image", "Image", "PointCloud2", "LabelInfo"]),
        ("consumers/nvblox.launch.yaml", ["Image", "CameraInfo"]),
        ("urnet.rviz", ["Image", "Image", "PointCloud2", "Image", "PointCloud2", "MarkerArray"]),
        ("consumers/nav2_obstacles.yaml", ["PointCloud2", "PointCloud2"]),
    ],
)
def test_topics_exist_with_the_types_that_are_read(name, types):
    topics = re.findall(r"urnet/([\w/]+)", str(read(name)))
    assert [TYPES[topic] for topic in topics] == types


def test_nav2_costs_name_classes_of_the_navigation_set():
    costmap = read("consumers/nav2.yaml")["local_costmap"]["local_costmap"]["ros__parameters"]
    source = costmap["semantic_layer"]["camera"]
    costed = {name for kind in source["class_types"] for name in source[kind]["classes"]}
    names = load_regrouping("navigation", nyu40()).label_set.names
    assert costed == set(names)
    assert source["overhead"]["max_cost"] < source["free"]["max_cost"]


def test_stock_nav2_keeps_the_heights_of_both_clouds_and_clears_all_that_it_marks():
    costmap = read("consumers/nav2_obstacles.yaml")["local_costmap"]["local_costmap"]
    layer = costmap["ros__parameters"]["camera_layer"]
    marks, clears = (layer[name] for name in layer["observation_sources"].split())
    for limits in layer, marks:
        assert limits["min_obstacle_height"] < 0 < RAISED < limits["max_obstacle_height"]
    assert clears["min_obstacle_height"] < 0 < clears["max_obstacle_height"]
    reach = SpatialOptions().obstacle_range
    assert marks["obstacle_max_range"] < clears["raytrace_max_range"] < reach


def test_nvblox_reads_the_camera_that_the_node_reads():
    rules = read("consumers/nvblox.launch.yaml")["launch"][0]["node"]["remap"]
    remapped = {rule["from"].removeprefix("camera_0/"): rule["to"] for rule in rules}
    assert preset("realsense").placed("/").topics().items() <= remapped.items()


def test_hydra_has_the_ids_of_the_model():
    space, classes = read("consumers/hydra_label_space.yaml"), nyu40()
    labels, names = zip(*(entry.values() for entry in space["label_names"]), strict=True)
    assert classes.ids(names) == labels == tuple(range(space["total_semantic_labels"]))
    assert tuple(space["dynamic_labels"]) == classes.ids(["person"])
    assert tuple(space["surface_places_labels"]) == classes.ids(["floor", "floor mat"])
    assert space["invalid_labels"] == [UNLABELLED]
