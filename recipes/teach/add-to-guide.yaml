# The same on a frozen DINOv2, whose tokens are cached.
extends: add.yaml
steps: 400
augment: {views: 2, zoom: [0.9, 1.4], wide: 0.0, color: 0.5, cutmix: 0.0}
