# DFormerv2, table 1. Start from pretrained weights with `--set init=FILE`; for the ablations of
# tables 3 to 5, see docs/papers.md. What the paper leaves out is from the authors' configuration.
extends: urnet-nyuv2.yaml
architecture: dformerv2-s
options: {drop_path: 0.25}
batch_size: 16
epochs: 500
optimizer: {warmup: 0.02}  # 10 epochs
