# Its guide: heads on a frozen DINOv2-small.
extends: dinov2-s-224
steps: 600
save_minutes: 1
augment: {views: 2, low_camera: 0.0}
