"""The node. `pipeline.py` has a frame's path from topic to topic."""
