"""Label a camera's frames. With no arguments: a RealSense, whose driver starts if it has to."""

import os
import posixpath

from ament_index_python import PackageNotFoundError, get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    UnsetLaunchConfiguration,
)
from launch.conditions import evaluate_condition_expression
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from urnet_ros.frames.settings import FIELDS
from urnet_ros.resources import resource
from urnet_ros.ros.cameras import Camera, preset, presets
from urnet_ros.ros.discovery import camera_is_running
from urnet_ros.ros.transport import PROFILE_VARIABLES, shared_memory_environment

# Each name's default and description. A node parameter is passed on only if it is given.
ARGUMENTS = {
    "camera": ("realsense", f"The camera's preset: {', '.join(presets())}."),
    "camera_prefix": ("", "Where the driver's topics lie; empty takes the preset's."),
    "color_topic": ("", "The colour image, instead of the preset's."),
    "depth_topic": ("", "The depth image, aligned to colour, instead of the preset's."),
    "start_camera": ("true", "Start a RealSense's driver, if it is installed and not running."),
    "namespace": ("", "The namespace of the node, and of a relative camera prefix."),
    "use_sim_time": ("false", "Follow /clock, as with a simulator or a bag."),
    "params_file": ("", "A file of node parameters; arguments given here override it."),
    "rviz": ("false", "Show the overlay and the labelled cloud in RViz."),
    "rviz_frame": ("", "RViz's fixed frame; empty takes the preset's."),
    **{name: ("", setting.metadata["description"]) for name, setting in FIELDS.items()},
}


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start what they ask for."""
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    # The group keeps these defaults from a second camera's launch, and the profile from others.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=_start)])])


def _start(context: LaunchContext) -> list[Action]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    pushed = context.launch_configurations.get("ros_namespace", "")
    namespace = posixpath.normpath(posixpath.join("/", pushed, given["namespace"]))
    camera = preset(given["camera"]).placed(namespace, given["camera_prefix"])
    topics = camera.topics(given["color_topic"], given["depth_topic"])
    clock = {"use_sim_time": True} if _is_true(context, "use_sim_time") else {}
    profile = shared_memory_environment()

    actions = [SetEnvironmentVariable(name, path) for name, path in profile.items()]
    actions.append(
        Node(
            package="urnet_ros",
            executable="segment_node",
            name="urnet",
            namespace=namespace,
            parameters=[*_parameter_file(given["params_file"]), _parameters(given) | clock],
            remappings=list(topics.items()),
            output="screen",
        )
    )
    if _is_true(context, "rviz"):
        frame = given["rviz_frame"] or camera.frame
        options = ["-d", str(resource("config") / "urnet.rviz"), "-f", frame]
        rviz = {"package": "rviz2", "executable": "rviz2"}
        actions.append(Node(**rviz, namespace=namespace, arguments=options, parameters=[clock]))
    is_live_preset = not (clock or given["color_topic"] or given["depth_topic"])
    if is_live_preset and _is_true(context, "start_camera") and camera.driver:
        actions.append(_driver(camera))
    elif not (given["color_topic"] or given["depth_topic"]):
        exported = "".join(f"{n}={profile[n]} " for n in PROFILE_VARIABLES[:1] if profile)
        actions.append(LogInfo(msg=f"Start the camera with: {exported}{camera.start}"))
    return actions


def _driver(camera: Camera) -> Action:
    """Start the camera's driver, or say why not."""
    package = camera.driver["package"]
    try:
        path = os.path.join(get_package_share_directory(package), camera.driver["launch_file"])
    except PackageNotFoundError:
        return LogInfo(msg=f"Not starting the camera: {package} is not installed.")
    if camera_is_running(camera):
        return LogInfo(msg=f"Not starting the camera: {camera.prefix} is running already.")
    driver = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(path), launch_arguments=camera.driver_arguments().items()
    )
    # Arguments that are not ours, such as serial_no, reach the driver.
    return GroupAction([*map(UnsetLaunchConfiguration, ARGUMENTS), driver])


def _parameters(given: dict[str, str]) -> dict[str, ParameterValue]:
    """Read each value as YAML, as `ros2 run` does, but keep text as text: a path may be 007."""
    return {
        name: ParameterValue(
            LaunchConfiguration(name), value_type=str if isinstance(setting.default, str) else None
        )
        for name, setting in FIELDS.items()
        if given[name]
    }


def _parameter_file(path: str) -> list[str]:
    """Refuse a missing file, which launch would skip with only a warning."""
    if path and not os.path.isfile(os.path.expanduser(path)):
        raise ValueError(f"params_file is '{path}', and there is no such file")
    return [os.path.expanduser(path)] if path else []


def _is_true(context: LaunchContext, name: str) -> bool:
    return evaluate_condition_expression(context, [LaunchConfiguration(name)])
