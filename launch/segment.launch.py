"""Label a camera's frames. With no arguments: a RealSense, whose driver starts if it has to."""

import os
from contextlib import closing
from xml.etree import ElementTree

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
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from urnet_ros.ros.launching.driver_probe import DISCOVERY_TIME, DriverProbe
from urnet_ros.ros.launching.launch_plans import (
    SEGMENT_ARGUMENTS,
    SegmentPlan,
    camera_arguments,
    plan_cameras,
)
from urnet_ros.ros.transport import shared_memory_environment


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start what they ask for."""
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in SEGMENT_ARGUMENTS.items()
    ]
    # The group keeps these defaults from a second camera's launch, and the profile from others.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=_start)])])


def _start(context: LaunchContext) -> list[Action]:
    profile = shared_memory_environment()
    plan, *others = plans = plan_cameras(context.launch_configurations, profile, _version_of)
    clock = {"use_sim_time": True} if plan.use_sim_time else {}
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=value_type)
        for name, value_type in plan.parameter_types.items()
    }
    one = {"name": "urnet", "namespace": plan.namespace, "remappings": [*plan.remappings.items()]}
    node = Node(
        package="urnet_ros",
        executable="segment_node",
        parameters=[*plan.parameter_files, parameters | clock],
        output="screen",
        **({"arguments": camera_arguments(plans)} if others else one),
    )
    actions = [*_exported(profile), node]
    for plan in plans:
        if plan.rviz_arguments:
            rviz = {"package": "rviz2", "executable": "rviz2", "parameters": [clock]}
            place = {"namespace": plan.namespace, "arguments": plan.rviz_arguments}
            actions.append(Node(**rviz, **place, output="screen"))
        if plan.starts_driver:
            actions.append(_driver(plan, profile))
        if plan.hint:
            actions.append(LogInfo(msg=plan.hint))
    return actions


def _version_of(package: str) -> str:
    try:
        manifest = ElementTree.parse(
            os.path.join(get_package_share_directory(package), "package.xml")
        )
    except (PackageNotFoundError, OSError):
        return ""
    return manifest.findtext("version", "")


def _driver(plan: SegmentPlan, profile: dict[str, str]) -> Action:
    """Look for the camera's driver while the node loads its model, then start it or say why not."""
    camera = plan.camera
    package = camera.driver["package"]
    try:
        path = os.path.join(get_package_share_directory(package), camera.driver["launch_file"])
    except PackageNotFoundError:
        return LogInfo(msg=f"Not starting the camera: {package} is not installed.")
    include = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(path), launch_arguments=camera.driver_arguments().items()
    )
    # The timer fires outside this scope, so the environment and the arguments go along.
    driver = GroupAction(
        [*_exported(os.environ | profile), include],
        forwarding=False,
        launch_configurations=plan.driver_configurations,
    )
    note = LogInfo(msg=f"Not starting the camera: {camera.prefix} is running already.")
    probe = DriverProbe()

    def decide(_context: LaunchContext) -> list[Action]:
        with closing(probe):
            return [note if probe.has_found(camera) else driver]

    return TimerAction(period=DISCOVERY_TIME, actions=[OpaqueFunction(function=decide)])


def _exported(variables: dict[str, str]) -> list[Action]:
    return [SetEnvironmentVariable(name, value) for name, value in variables.items()]
