"""ROS 1 messages as ROS 2 messages, so that nothing else needs to know of ROS 1."""

from rosbags.interfaces import Connection
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from urnet_ros.camera.encode import IMAGE

_HEADER = "std_msgs/msg/Header"


class Ros1Converter:
    """Converts one bag's messages, by the definitions that it holds."""

    def __init__(self) -> None:
        self._types = get_typestore(Stores.ROS2_JAZZY)

    def register(self, connection: Connection) -> tuple[str, str] | None:
        """Add a type; give its ROS 2 definition and hash, or None if ROS 2's has other fields."""
        try:
            types = get_types_from_msg(connection.msgdef.data, connection.msgtype)
            types.pop(_HEADER, None)  # conversion drops its `seq`
            self._types.register(types)
            definition, _ = self._types.generate_msgdef(connection.msgtype, ros_version=2)
        except TypesysError:
            return None
        return definition, self._types.hash_rihs01(connection.msgtype)

    def to_cdr(self, data: bytes, type_: str) -> memoryview:
        """Convert a message of a standard type, or of one that was registered."""
        view = memoryview(data)
        if type_ == IMAGE:
            # The RealSense SDK appends a float that its definition of Image does not list.
            size, _ = self._types.get_msgdef(IMAGE).getsize_ros1_to_cdr(
                data, 0, None, 0, self._types
            )
            view = view[:size] if len(data) == size + 4 else view
        return self._types.ros1_to_cdr(view, type_)
