from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(
    not (find_spec("rclpy") and find_spec("urnet_ros.msg")), reason="needs ROS 2 and the messages"
)


def test_times_the_real_node(model, make_frame, capsys):
    from urnet_ros.cli.bench_tables import print_node
    from urnet_ros.ros.clients.node_benchmark import time_node

    options = {"model": str(model), "backend": "torch", "device": "cpu", "threads": 1}
    timing = time_node(make_frame(), options, 0.5, [(60, 80)])
    (camera,) = timing.cameras
    assert 0 < camera.delay.median <= camera.delay.p95
    assert 0 < camera.labelled <= camera.sent
    assert timing.megabytes > 50
    print_node(timing)
    assert "80x60" in capsys.readouterr().out
