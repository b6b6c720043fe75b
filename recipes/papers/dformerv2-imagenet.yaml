# DFormerv2, section 4.1. `urnet import-dformer` imports the authors' pretrained weights.
extends: urnet-imagenet.yaml
architecture: dformerv2-s
options: {drop_path: 0.1}
