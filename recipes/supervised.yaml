# URNet-T from scratch, on labels alone, with simulated sensor noise. The other recipes extend it.
architecture: urnet-t
input_size: [288, 384]
batch_size: 8
epochs: 100
loss: {class_balance: 0.25}
augment:
  zoom: [0.85, 1.5]
  rotate: 12
  tilt: 0.15
  low_camera: 0.35
  wide: 0.1
  color: 1.0
  depth_noise: 1.0
  holes: 0.45
  no_depth: 0.1
