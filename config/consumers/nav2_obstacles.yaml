# For stock Nav2, with no other plugin. Merge this into Nav2's parameters, and run
#   ros2 launch urnet_ros segment.launch.py
local_costmap:
  local_costmap:
    ros__parameters:
      # A layer of its own, so that a lidar's rays cannot clear what only the camera sees.
      plugins: [voxel_layer, camera_layer, inflation_layer]
      camera_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        enabled: true
        combination_method: 1  # the maximum of the layers
        # The cloud holds no floor, so the limit is below it: an error in TF loses no low obstacle.
        min_obstacle_height: -0.2
        max_obstacle_height: 2.0
        observation_sources: obstacles free_space
        obstacles:
          topic: /urnet/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false  # a ray to a wall would clear the drop before it
          min_obstacle_height: -0.2
          max_obstacle_height: 2.0  # a source's default is 0, which drops every point
          obstacle_min_range: 0.0
          obstacle_max_range: 3.0
        free_space:
          topic: /urnet/free_space
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -0.5
          max_obstacle_height: 0.5
          # Set this to where the floor comes into your camera's view. Nearer marks then stay,
          # such as an edge that the robot has driven up to.
          raytrace_min_range: 0.6
          raytrace_max_range: 3.5  # beyond the marks, or the farthest would never clear
