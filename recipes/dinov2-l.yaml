# The same heads on a frozen DINOv2-large. It takes seconds an image on a CPU, so each has one view.
extends: dinov2-s
architecture: dinov2-l
epochs: 8
ema: 0.99
augment: {views: 1, zoom: [0.95, 1.1], rotate: 4, tilt: 0.05, wide: 0.0, color: 0.3}
