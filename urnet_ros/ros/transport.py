"""Environment variables for DDS.

Fast DDS's own shared-memory segment has 512 kB, less than one frame, so best-effort subscribers
lose most images. Our profile's holds whole frames.
"""

import logging
import os
import shutil
from pathlib import Path

from urnet_ros.utils.resources import resource

# Jazzy and earlier read the first, later releases the second.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
OWN_VARIABLES = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
SHARED_MEMORY = Path("/dev/shm")
ROOM_MB = 160  # a 64 MB segment each for the camera and the node, and small ones for the rest


def shared_memory_environment() -> dict[str, str]:
    """Return the variables that select our profile: none if the user has set DDS up themselves."""
    if not os.environ.get("RMW_IMPLEMENTATION", "rmw_fastrtps").startswith("rmw_fastrtps"):
        return {}
    if any(map(os.environ.get, OWN_VARIABLES)) or any(map(os.path.exists, OWN_FILES)):
        return {}
    free_mb = shutil.disk_usage(SHARED_MEMORY).free >> 20 if SHARED_MEMORY.is_dir() else 0
    if free_mb < ROOM_MB:
        logging.getLogger(__name__).warning(
            f"{SHARED_MEMORY} has {free_mb} MB free and the shared-memory profile needs {ROOM_MB}, "
            "so it is left off and frames may be lost. In Docker, pass --shm-size=1g or --ipc=host."
        )
        return {}
    # ROS_LOCALHOST_ONLY binds only the transports that ROS adds, not those of a profile.
    confined = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    profile = resource("config") / ("fastdds_shm_localhost.xml" if confined else "fastdds_shm.xml")
    return dict.fromkeys(PROFILE_VARIABLES, str(profile))


def loopback_environment() -> dict[str, str]:
    """Return the variable that keeps DDS on this computer. Humble ignores the newer one."""
    if os.environ.get("ROS_DISTRO") == "humble":
        return {"ROS_LOCALHOST_ONLY": "1"}
    return {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
