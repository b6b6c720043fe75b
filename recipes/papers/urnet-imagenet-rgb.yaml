# URNet, table 4: pretraining in which both streams read the colour image.
extends: urnet-imagenet.yaml
architecture: urnet-s
augment: {grey_for_depth: true}
