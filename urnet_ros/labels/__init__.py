"""Label sets, regrouping and drawing. No torch, no ROS."""
