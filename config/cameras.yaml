# Presets for `camera:=` of segment.launch.py, read from each driver's source.
#   prefix  where the driver's topics lie by default, below the launch file's namespace
#   color, depth  the image topics, below the prefix; each has its camera_info beside it
#   color_since  the colour topic from a release of an installed `driver` on
#   frame   the fixed frame for RViz
#   start   the command that starts the driver with depth aligned to colour
#   driver  a launch file that segment.launch.py starts itself; {namespace}/{name} is the prefix

realsense: &realsense
  prefix: camera/camera
  color: color/image_raw
  depth: aligned_depth_to_color/image_raw
  frame: camera_link
  start: ros2 launch realsense2_camera rs_launch.py align_depth.enable:=true enable_sync:=true
  driver:
    package: realsense2_camera
    launch_file: launch/rs_launch.py
    arguments:
      camera_namespace: "{namespace}"
      camera_name: "{name}"
      align_depth.enable: "true"
      enable_sync: "true"

# The D405's colour comes from its depth sensor, which older drivers name as rectified.
d405:
  <<: *realsense
  color: color/image_rect_raw
  color_since: {"4.57.4": color/image_raw}

zed: &zed
  prefix: zed/zed_node
  color: rgb/color/rect/image
  depth: depth/depth_registered
  frame: zed_camera_link
  start: ros2 launch zed_wrapper zed_camera.launch.py camera_model:=zed2i

# zed_wrapper before 5.1.
zed_legacy:
  <<: *zed
  color: rgb/image_rect_color

orbbec:
  prefix: camera
  color: color/image_raw
  depth: depth/image_raw
  frame: camera_link
  start: ros2 launch orbbec_camera gemini_330_series.launch.py depth_registration:=true

oak_d:
  prefix: oak
  color: rgb/image_raw
  depth: stereo/image_raw
  frame: oak
  start: "ros2 launch depthai_ros_driver driver.launch.py  # camera.launch.py before version 3"

azure_kinect:
  prefix: ""
  color: rgb/image_raw
  depth: depth_to_rgb/image_raw
  frame: camera_base
  start: ros2 launch azure_kinect_ros_driver driver.launch.py

# The prefix is the <topic> of the rgbd_camera sensor.
gazebo:
  prefix: rgbd_camera
  color: image
  depth: depth_image
  frame: base_link
  start: >-
    ros2 run ros_gz_bridge parameter_bridge
    '/clock@rosgraph_msgs/msg/Clock[gz.msgs.Clock'
    '/rgbd_camera/image@sensor_msgs/msg/Image[gz.msgs.Image'
    '/rgbd_camera/depth_image@sensor_msgs/msg/Image[gz.msgs.Image'
    '/rgbd_camera/camera_info@sensor_msgs/msg/CameraInfo[gz.msgs.CameraInfo'
