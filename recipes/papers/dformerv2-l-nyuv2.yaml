# DFormerv2, table 1.
extends: dformerv2-s-nyuv2.yaml
architecture: dformerv2-l
options: {drop_path: 0.3}
batch_size: 12
