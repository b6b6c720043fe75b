# DFormerv2's rows in URNet's table 9.
extends: urnet-saliency.yaml
architecture: dformerv2-s
options: {drop_path: 0.1}
