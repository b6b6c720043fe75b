# DFormerv2, table 1, as the authors configure it. Score it with `--input-size 530 730`.
extends: urnet-sunrgbd.yaml
architecture: dformerv2-l
options: {drop_path: 0.27, decoder_width: 1024}
