import numpy as np

from urnet_ros.data.demo_frame import demo_frame


def test_the_sample_is_a_room_in_millimetres_with_a_flat_floor():
    frame = demo_frame()
    rgb, depth, camera = frame.rgb, frame.depth, frame.calibration
    assert rgb.shape == (camera.height, camera.width, 3) and depth.dtype == np.uint16
    assert 0.01 < (depth == 0).mean() < 0.15
    assert 2000 < depth[depth > 0].min() < depth.max() < 5100
    floor = np.s_[-30:, :450]
    z = depth[floor].astype(float)
    ray_x, ray_y = camera.rays()
    points = np.stack([z * ray_x[floor], z * ray_y[floor], z], axis=-1)[z > 0]
    assert np.sqrt(np.linalg.eigvalsh(np.cov(points.T))[0]) < 5
