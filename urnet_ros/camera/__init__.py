"""From messages to a frame that is fit to label: decode, pair, check. No torch, no ROS."""
