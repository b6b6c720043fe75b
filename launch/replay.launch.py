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
from launch.conditions import evaluate_condition_expression
from launch.event_handlers import OnProcessExit
from launch.events.process import ProcessExited
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, ThisLaunchFileDir
from launch_ros.substitutions import ExecutableInPackage

NAMESPACE = "/replay"  # apart from a live camera's node

# Each is the option of `urnet replay` with the same name, and is passed on only if it is given.
OPTIONS = {
    "rate": "Times the recorded speed.",
    "json": "Write the figures to this JSON file.",
    "report": "Write an HTML page with plots to this file.",
    "color": "The bag's colour topic, if it has several.",
    "depth": "The bag's depth topic, if it has several.",
    "truth": "The bag's topic of ground-truth labels.",
    "truth_classes": "A list of the truth's classes, one a line.",
    "ignore_id": "The truth's id for unlabelled pixels.",
    "depth_scale": "Metres per depth unit.",
}
SWITCHES = {
    "wait": "Wait for each answer, so that nothing is dropped.",
    "overwrite": "Replace the JSON file and the page if they exist.",
    "skip_bad_frames": "Count frames that cannot be decoded, and go on.",
}
SHARED_WITH_THE_NODE = ("model", "label_set", "max_stamp_gap", "depth_stamp_offset")


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the node and the player."""
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A bag's folder, or its .mcap, .db3 or .bag."),
            *(DeclareLaunchArgument(x, default_value="", description=OPTIONS[x]) for x in OPTIONS),
            *(
                DeclareLaunchArgument(x, default_value="false", description=SWITCHES[x])
                for x in SWITCHES
            ),
            OpaqueFunction(function=_start),
        ]
    )


def _start(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    options = [f"{_flag(x)}={given[x]}" for x in (*OPTIONS, *SHARED_WITH_THE_NODE) if given.get(x)]
    options += [
        _flag(x)
        for x in SWITCHES
        if evaluate_condition_expression(context, [LaunchConfiguration(x)])
    ]
    urnet = ExecutableInPackage("urnet", "urnet_ros")
    player = ExecuteProcess(
        cmd=[urnet, "replay", "--attach", NAMESPACE, *options, "--", given["bag"]],
        name="replay",
        output="screen",
    )
    node = IncludeLaunchDescription(
        PythonLaunchDescriptionSource([ThisLaunchFileDir(), "/segment.launch.py"]),
        launch_arguments={
            "namespace": NAMESPACE,
            "color_topic": f"{NAMESPACE}/color/image",
            "depth_topic": f"{NAMESPACE}/depth/image",
            "use_sim_time": "true",
            "depth_scale": "",  # the player has applied it
        }.items(),
    )
    return [RegisterEventHandler(OnProcessExit(on_exit=_end)), player, node]


def _end(event: ProcessExited, context: LaunchContext) -> Action | None:
    """Stop with the first process that ends, and fail if it did."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed; its own message above says why")
    return Shutdown(reason="the replay is over")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
