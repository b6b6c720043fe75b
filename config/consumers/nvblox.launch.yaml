# nvblox on a RealSense, keeping the classes of ~/mask (people, by default) out of the static map.
# Run it beside `ros2 launch urnet_ros segment.launch.py`, with a transform from odom to the camera.
launch:
  - node:
      pkg: nvblox_ros
      exec: nvblox_node
      output: screen
      param:
        - {name: use_segmentation, value: true}
        - {name: mapping_type, value: human_with_static_tsdf}
        - {name: use_lidar, value: false}
        - {name: global_frame, value: odom}
      remap:
        - {from: camera_0/mask/image, to: /urnet/mask}
        - {from: camera_0/mask/camera_info, to: /urnet/mask/camera_info}
        - {from: camera_0/color/image, to: /camera/camera/color/image_raw}
        - {from: camera_0/color/camera_info, to: /camera/camera/color/camera_info}
        - {from: camera_0/depth/image, to: /camera/camera/aligned_depth_to_color/image_raw}
        - {from: camera_0/depth/camera_info, to: /camera/camera/aligned_depth_to_color/camera_info}
