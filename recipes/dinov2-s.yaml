# A teacher's heads, for labels and for depth, on a frozen DINOv2-small.
# On a GPU, add `--set augment.views=null --set epochs=60` for new augmentations at every step.
extends: supervised
architecture: dinov2-s
input_size: [336, 448]
epochs: 12
optimizer: {learning_rate: 1.0e-3, weight_decay: 0.2}
loss: {class_balance: 0.15, depth: 1.0}
augment:
  views: 3
  zoom: [0.95, 1.25]
  rotate: 6
  tilt: 0.08
  low_camera: 0.0
  wide: 0.05
  color: 0.4
  depth_noise: 0.6
  holes: 0.3
  no_depth: 0.15
