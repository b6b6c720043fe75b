# URNet, table 2: classification on ImageNet with estimated depth.
# The paper follows DFormer's pretraining, whose settings these are.
architecture: urnet-t
options: {decoder: classifier}
input_size: [224, 224]
batch_size: 1024
epochs: 300
optimizer:
  name: adamw
  learning_rate: 1.0e-3
  weight_decay: 0.05
  warmup: 0.017  # 5 epochs
  schedule: cosine
loss: {smoothing: 0.1}
augment:
  zoom: [1.33, 4]  # from the largest square of a 4:3 image to 8% of its area
  rotate: 27
  color: 1.0
  cutmix: 0.5
save_minutes: 30
