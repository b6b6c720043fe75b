# For kiwicampus/semantic_segmentation_layer. Merge this into Nav2's parameters, and run
#   ros2 launch urnet_ros segment.launch.py label_set:=navigation
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, semantic_layer, inflation_layer]
      semantic_layer:
        plugin: semantic_segmentation_layer::SemanticSegmentationLayer
        enabled: true
        use_approximate_time_sync: false  # the three topics carry the same stamp
        observation_sources: camera
        camera:
          segmentation_topic: /urnet/labels
          confidence_topic: /urnet/confidence
          pointcloud_topic: /urnet/points
          labels_topic: /urnet/label_info
          min_obstacle_distance: 0.3
          max_obstacle_distance: 4.0
          tile_map_decay_time: 2.0
          use_cost_selection: true
          class_types: [overhead, free, things, people]
          # The layer flattens points of any height onto the map, so a lintel would close its
          # doorway and a lamp would cost the floor below it. These are left to a geometric layer.
          overhead:
            classes: [wall, door, ceiling, obstacle]
            base_cost: 0
            max_cost: 0
          # A cell keeps its cost until it is seen again, and takes its costliest class. At 1 the
          # floor wins over the ceiling above it.
          free:
            classes: [floor]
            base_cost: 1
            max_cost: 1
          things:
            classes: [furniture]
            base_cost: 100
            max_cost: 200
            mark_confidence: 150  # of 255
            samples_to_max_cost: 3
          people:
            classes: [person]
            base_cost: 200
            max_cost: 254
            mark_confidence: 128
            samples_to_max_cost: 2
            dominant_priority: true
