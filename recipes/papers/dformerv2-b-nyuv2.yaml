# DFormerv2, table 1.
extends: dformerv2-s-nyuv2.yaml
architecture: dformerv2-b
options: {drop_path: 0.2}
batch_size: 8
