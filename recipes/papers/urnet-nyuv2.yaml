# URNet, table 3. Start from urnet-imagenet with `--set init=FILE`; for other sizes, and for the
# ablations of tables 5 to 8, see docs/papers.md.
# The paper gives the size, epochs, schedule and augmentation; the rest follows DFormer, as it does.
architecture: urnet-t
input_size: [480, 640]
batch_size: 8
epochs: 300
optimizer:
  name: adamw
  learning_rate: 6.0e-5
  weight_decay: 0.01
  warmup: 0.033  # 10 epochs
  schedule: poly
  power: 0.9
loss: {stride: 1}
augment: {flip: 0.5, zoom: [0.5, 1.75]}
ema: 0
