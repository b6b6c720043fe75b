# The guide on a CPU: heads for a small input, which have seen a robot's low views too.
extends: dinov2-s
input_size: [224, 308]
epochs: 24
augment: {views: 6, low_camera: 0.25, wide: 0.0, zoom: [0.9, 1.5]}
