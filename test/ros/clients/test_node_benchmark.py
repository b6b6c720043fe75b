from urnet_ros.camera.frame import Frame
from urnet_ros.cli.tables import print_node
from urnet_ros.ros.clients.node_benchmark import time_node


def test_times_the_real_node(model, make_frame, capsys):
    options = {"model": str(model), "backend": "torch", "device": "cpu", "threads": 1}
    timing = time_node(Frame(*make_frame()), options, 0.5, [(60, 80)])
    (camera,) = timing.cameras
    assert 0 < camera.delay.median <= camera.delay.p95
    assert 0 < camera.labelled <= camera.sent
    assert timing.megabytes > 50
    print_node(timing)
    assert "80x60" in capsys.readouterr().out
