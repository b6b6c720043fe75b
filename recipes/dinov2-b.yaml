# The same heads on a frozen DINOv2-base.
extends: dinov2-s
architecture: dinov2-b
augment: {views: 2}
