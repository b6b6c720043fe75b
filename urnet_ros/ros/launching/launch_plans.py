"""What the launch files start, decided from their arguments without ROS's `launch`."""

import os
import posixpath
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from urnet_ros.ros.launching.presets import Preset, preset, presets
from urnet_ros.ros.node.settings import PARAMETERS
from urnet_ros.utils.resources import resource

# Each name's default and description. A node parameter is passed on only if it is given.
SEGMENT_ARGUMENTS = {
    "camera": ("realsense", f"The camera's preset: {', '.join(presets())}."),
    "camera_prefix": ("", "Where the driver's topics lie; empty takes the preset's."),
    "color_topic": ("", "The colour image, instead of the preset's."),
    "depth_topic": ("", "The depth image, aligned to colour, instead of the preset's."),
    "start_camera": ("true", "Start a RealSense's driver, if it is installed and not running."),
    "namespace": ("", "The namespace of the node and its camera; front,rear for two cameras."),
    "use_sim_time": ("false", "Follow /clock, as with a simulator or a bag."),
    "params_file": ("", "A file of node parameters; arguments given here override it."),
    "rviz": ("false", "Show the overlay and the labelled cloud in RViz."),
    "rviz_frame": ("", "RViz's fixed frame; empty takes the preset's."),
    **{name: ("", setting.metadata["description"]) for name, setting in PARAMETERS.items()},
}
_DEVICE_ARGUMENTS = ("serial_no", "usb_port_id")  # of the RealSense's driver
_FOR_EACH_CAMERA = (
    *("namespace", "camera", "camera_prefix", "color_topic", "depth_topic", "rviz_frame"),
    *_DEVICE_ARGUMENTS,
)

REPLAY_NAMESPACE = "/replay"  # apart from a live camera's node
# Each is the option of `urnet replay` with the same name.
REPLAY_ARGUMENTS = {
    "rate": ("", "Times the recorded speed."),
    "json": ("", "Write the figures to this JSON file."),
    "report": ("", "Write an HTML page with plots to this file."),
    "color": ("", "The bag's colour topic, if it has several."),
    "depth": ("", "The bag's depth topic, if it has several."),
    "truth": ("", "The bag's topic of ground-truth labels."),
    "truth_classes": ("", "A list of the truth's classes, one a line."),
    "ignore_id": ("", "The truth's id for unlabelled pixels."),
    "depth_scale": ("", "Metres per depth unit."),
    "wait": ("false", "Wait for each answer, so that nothing is dropped."),
    "overwrite": ("false", "Replace the JSON file and the page if they exist."),
    "skip_bad_frames": ("false", "Count frames that cannot be labelled, and go on."),
}
REPLAY_NODE_ARGUMENTS = {
    "namespace": REPLAY_NAMESPACE,
    "color_topic": f"{REPLAY_NAMESPACE}/color/image",
    "depth_topic": f"{REPLAY_NAMESPACE}/depth/image",
    "use_sim_time": "true",
}
_SHARED_WITH_THE_NODE = (
    "model",
    "label_set",
    "max_stamp_gap",
    "depth_stamp_offset",
    "camera_matrix",
)


@dataclass(frozen=True)
class SegmentPlan:
    """What segment.launch.py does."""

    namespace: str
    camera: Preset
    remappings: dict[str, str]
    parameter_files: list[str]
    # The parameters that were given. One of type str stays text, for a path may be 007; one of
    # type None is read as YAML, as by `ros2 run`.
    parameter_types: dict[str, type | None]
    use_sim_time: bool
    rviz_arguments: list[str] | None
    starts_driver: bool
    driver_configurations: dict[str, str]  # arguments that are not ours, such as serial_no
    hint: str  # how to start a camera by hand


def plan_cameras(
    configurations: Mapping[str, object],
    profile: Mapping[str, str],
    version_of: Callable[[str], str] = lambda _: "",
) -> list[SegmentPlan]:
    """One plan for each name in `namespace`. Arguments about a camera may be lists too."""
    lists = {
        name: [item.strip() for item in str(configurations[name]).split(",")]
        for name in _FOR_EACH_CAMERA
        if name in configurations
    }
    count = len(lists.get("namespace", [""]))
    for name, values in lists.items():
        if len(values) not in (1, count):
            raise ValueError(
                f"{name} has {len(values)} values, and namespace has {count}; "
                "expected one namespace for each camera, as in namespace:=front,rear"
            )
    own = [{name: values[i % len(values)] for name, values in lists.items()} for i in range(count)]
    plans = [plan_segment({**configurations, **each}, profile, version_of) for each in own]
    if len({plan.namespace for plan in plans}) < count:
        raise ValueError(f"namespace is '{configurations['namespace']}'; expected different names")
    started = [plan.driver_configurations for plan in plans if plan.starts_driver]
    if len({tuple(map(x.get, _DEVICE_ARGUMENTS)) for x in started}) < len(started):
        raise ValueError(
            "several RealSenses need their serial numbers, as in serial_no:=_123,_456; "
            "or start their drivers yourself, with start_camera:=false"
        )
    names = [posixpath.basename(plan.camera.prefix) for plan in plans if plan.starts_driver]
    if len(set(names)) < len(names):
        raise ValueError(
            "several RealSenses need names of their own, or their TF frames collide; "
            "give them as in camera_prefix:=front_camera,rear_camera"
        )
    return plans


def camera_arguments(plans: Sequence[SegmentPlan]) -> list[str]:
    """The arguments with which one `segment_node` serves all these cameras."""
    return [
        word
        for plan in plans
        for word in ("--camera", plan.namespace, *map("=".join, plan.remappings.items()))
    ]


def plan_segment(
    configurations: Mapping[str, object],
    profile: Mapping[str, str],
    version_of: Callable[[str], str] = lambda _: "",
) -> SegmentPlan:
    """Decide from a launch's configurations, and the variables that select the DDS profile.

    `version_of` gives an installed package's version.
    """
    texts = {name: value for name, value in configurations.items() if isinstance(value, str)}
    given = {name: texts.get(name, default) for name, (default, _) in SEGMENT_ARGUMENTS.items()}
    pushed = texts.get("ros_namespace", "")
    namespace = posixpath.normpath(posixpath.join("/", pushed, given["namespace"]))
    camera = preset(given["camera"]).placed(namespace, given["camera_prefix"])
    if camera.driver:
        camera = camera.for_version(version_of(camera.driver["package"]))
    use_sim_time = _is_true(given, "use_sim_time")
    is_preset = not (given["color_topic"] or given["depth_topic"])
    can_start = bool(camera.driver) and _is_true(given, "start_camera") and not use_sim_time
    variables = "".join(f"{name}={shlex.quote(path)} " for name, path in profile.items())
    rviz = ["-d", str(resource("config") / "urnet.rviz"), "-f", given["rviz_frame"] or camera.frame]
    return SegmentPlan(
        namespace,
        camera,
        camera.topics(given["color_topic"], given["depth_topic"]),
        _parameter_files(given["params_file"]),
        {
            x.name: str if isinstance(x.default, str) else None
            for x in PARAMETERS.values()
            if given[x.name]
        },
        use_sim_time,
        rviz if _is_true(given, "rviz") else None,
        is_preset and can_start,
        {name: value for name, value in texts.items() if name not in SEGMENT_ARGUMENTS},
        f"To start the camera: {variables}{camera.start}" if is_preset and not can_start else "",
    )


def replay_arguments(given: Mapping[str, str]) -> list[str]:
    """The arguments of the `urnet` command that plays a bag into the launched node."""
    options = []
    for name in (*REPLAY_ARGUMENTS, *_SHARED_WITH_THE_NODE):
        flag = f"--{name.replace('_', '-')}"
        if REPLAY_ARGUMENTS.get(name, ("",))[0] == "false":
            options += [flag] * (name in given and _is_true(given, name))
        elif given.get(name):
            options.append(f"{flag}={given[name]}")
    return ["replay", "--attach", REPLAY_NAMESPACE, *options, "--", given["bag"]]


def _parameter_files(path: str) -> list[str]:
    """Refuse a missing file, which launch would skip with only a warning."""
    if path and not os.path.isfile(os.path.expanduser(path)):
        raise ValueError(f"params_file is '{path}', and there is no such file")
    return [os.path.expanduser(path)] if path else []


def _is_true(given: Mapping[str, str], name: str) -> bool:
    if (value := given[name].strip().lower()) not in ("true", "1", "false", "0"):
        raise ValueError(f"{name} is '{given[name]}'; expected true or false")
    return value in ("true", "1")
