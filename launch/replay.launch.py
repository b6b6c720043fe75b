"""Play a bag into the node on simulated time, and score what the node publishes.

Arguments of segment.launch.py, such as model, backend and rviz, reach the node.
"""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch.events.process import ProcessExited
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import ThisLaunchFileDir
from launch_ros.substitutions import ExecutableInPackage

from urnet_ros.ros.launching.launch_plans import (
    REPLAY_ARGUMENTS,
    REPLAY_NODE_ARGUMENTS,
    replay_arguments,
)


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the node and the player."""
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A bag's folder, or its .mcap, .db3 or .bag."),
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, description) in REPLAY_ARGUMENTS.items()
            ),
            OpaqueFunction(function=_start),
        ]
    )


def _start(context: LaunchContext) -> list[Action]:
    urnet = ExecutableInPackage("urnet", "urnet_ros")
    command = [urnet, *replay_arguments(context.launch_configurations)]
    player = ExecuteProcess(cmd=command, name="replay", output="screen")
    node = IncludeLaunchDescription(
        PythonLaunchDescriptionSource([ThisLaunchFileDir(), "/segment.launch.py"]),
        launch_arguments=REPLAY_NODE_ARGUMENTS.items(),
    )
    return [RegisterEventHandler(OnProcessExit(on_exit=_end)), player, node]


def _end(event: ProcessExited, context: LaunchContext) -> Action | None:
    """Stop with the first process that ends, and fail if it did."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed; its own message above says why")
    return Shutdown(reason="the replay is over")
