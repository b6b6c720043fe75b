"""Label a camera's frames. With no arguments: a RealSense, whose driver starts if it has to."""

import os
import posixpath
import shlex
from contextlib import closing

from ament_index_python import PackageNotFoundError, get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    TimerAction,
)
from launch.conditions import evaluate_condition_expression
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from urnet_ros.ros.launching.driver_probe import DISCOVERY_TIME, DriverProbe
from urnet_ros.ros.launching.presets import Camera, preset, presets
from urnet_ros.ros.node.settings import FIELDS
from urnet_ros.ros.transport import shared_memory_environment
from urnet_ros.utils.resources import resource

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

    node = Node(
        package="urnet_ros",
        executable="segment_node",
        name="urnet",
        namespace=namespace,
        parameters=[*_parameter_file(given["params_file"]), _parameters(given) | clock],
        remappings=list(topics.items()),
        output="screen",
    )
    actions = [*_exported(profile), node]
    if _is_true(context, "rviz"):
        frame = given["rviz_frame"] or camera.frame
        options = ["-d", str(resource("config") / "urnet.rviz"), "-f", frame]
        rviz = {"package": "rviz2", "executable": "rviz2", "output": "screen"}
        actions.append(Node(**rviz, namespace=namespace, arguments=options, parameters=[clock]))
    if given["color_topic"] or given["depth_topic"]:  # not the preset's camera, then
        return actions
    if camera.driver and _is_true(context, "start_camera") and not clock:
        return [*actions, _driver(context, camera, profile)]
    variables = "".join(f"{name}={shlex.quote(path)} " for name, path in profile.items())
    return [*actions, LogInfo(msg=f"To start the camera: {variables}{camera.start}")]


def _driver(context: LaunchContext, camera: Camera, profile: dict[str, str]) -> Action:
    """Look for the camera's driver while the node loads its model, then start it or say why not."""
    package = camera.driver["package"]
    try:
        path = os.path.join(get_package_share_directory(package), camera.driver["launch_file"])
    except PackageNotFoundError:
        return LogInfo(msg=f"Not starting the camera: {package} is not installed.")
    include = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(path), launch_arguments=camera.driver_arguments().items()
    )
    # The timer fires outside this scope, so take it along. Arguments that are not ours, such as
    # serial_no, are the driver's.
    others = {
        name: value
        for name, value in context.launch_configurations.items()
        if name not in ARGUMENTS and isinstance(value, str)
    }
    environment = _exported(os.environ | profile)
    driver = GroupAction([*environment, include], forwarding=False, launch_configurations=others)
    note = LogInfo(msg=f"Not starting the camera: {camera.prefix} is running already.")
    probe = DriverProbe()

    def decide(_context: LaunchContext) -> list[Action]:
        with closing(probe):
            return [note if probe.has_found(camera) else driver]

    return TimerAction(period=DISCOVERY_TIME, actions=[OpaqueFunction(function=decide)])


def _exported(variables: dict[str, str]) -> list[Action]:
    return [SetEnvironmentVariable(name, value) for name, value in variables.items()]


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
