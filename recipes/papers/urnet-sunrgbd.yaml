# URNet, table 3. Score it with `--input-size 530 730`.
extends: urnet-nyuv2.yaml
input_size: [480, 480]
batch_size: 16
optimizer: {learning_rate: 8.0e-5}
augment:
  zoom: [0.76, 2.66]  # 0.5 to 1.75 of a frame 730 wide; at zoom 1 it would just fit into 480
