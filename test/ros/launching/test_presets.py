import pytest

from urnet_ros.ros.launching.presets import preset


@pytest.mark.parametrize(
    ("name", "prefix", "color", "depth"),
    [
        ("RealSense", "/camera/camera", "color/image_raw", "aligned_depth_to_color/image_raw"),
        ("D405", "/camera/camera", "color/image_rect_raw", "aligned_depth_to_color/image_raw"),
        ("zed", "/zed/zed_node", "rgb/color/rect/image", "depth/depth_registered"),
        ("zed_legacy", "/zed/zed_node", "rgb/image_rect_color", "depth/depth_registered"),
        ("orbbec", "/camera", "color/image_raw", "depth/image_raw"),
        ("OAK-D", "/oak", "rgb/image_raw", "stereo/image_raw"),
        ("azure-kinect", "", "rgb/image_raw", "depth_to_rgb/image_raw"),
        ("gazebo", "/rgbd_camera", "image", "depth_image"),
    ],
)
def test_presets_have_the_topics_of_a_stock_driver(name, prefix, color, depth):
    topics = preset(name).placed("/").topics()
    assert topics["color/image"] == f"{prefix}/{color}"
    assert topics["depth/image"] == f"{prefix}/{depth}"


def test_calibration_lies_beside_each_image():
    topics = preset("realsense").placed("/").topics(color="/head/rgb/image_rect")
    assert topics["color/camera_info"] == "/head/rgb/camera_info"
    assert topics["depth/camera_info"] == "/camera/camera/aligned_depth_to_color/camera_info"


@pytest.mark.parametrize(
    ("namespace", "prefix", "expected"),
    [
        ("/", "", ("/camera", "camera")),
        ("/robot", "", ("/robot/camera", "camera")),
        ("/robot", "front/", ("/robot", "front")),
        ("/robot", "/front", ("/", "front")),
    ],
)
def test_the_driver_is_aligned_and_publishes_where_the_node_listens(namespace, prefix, expected):
    arguments = preset("realsense").placed(namespace, prefix).driver_arguments()
    assert (arguments["camera_namespace"], arguments["camera_name"]) == expected
    assert arguments["align_depth.enable"] == "true"


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(ValueError, match="no camera preset 'kinect'.*azure_kinect"):
        preset("kinect")


def test_a_compressed_topics_calibration_lies_beside_its_base_name():
    topics = preset("realsense").topics("/c/image_raw/compressed", "/d/image/compressedDepth")
    assert topics["color/camera_info"] == "/c/camera_info"
    assert topics["depth/camera_info"] == "/d/camera_info"
