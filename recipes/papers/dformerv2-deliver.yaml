# DFormerv2, table 2, with the settings of CMNeXt, which it follows.
extends: dformerv2-s-nyuv2.yaml
options: {drop_path: 0.1}
input_size: [1024, 1024]
batch_size: 8
epochs: 200
optimizer: {warmup: 0.05}  # 10 epochs
augment: {zoom: [0.5, 2], color: 0.2}
