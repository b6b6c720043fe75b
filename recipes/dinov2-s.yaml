# A teacher's heads, for labels and for depth, on a frozen DINOv2-small.
extends: supervised
architecture: dinov2-s
input_size: [336, 448]
batch_size: 16
epochs: 30
optimizer: {learning_rate: 2.0e-3, weight_decay: 0.1}
loss: {stride: 2, depth: 1.0}
augment: {color: 0.6, holes: 0.35, no_depth: 0.25}
