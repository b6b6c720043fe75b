# The shipped urnet-t: labels, and the teacher's outputs on unlabelled rooms (--photos). For a GPU.
extends: supervised
batch_size: 128
minutes: 18
compile: true
optimizer: {learning_rate: 3.0e-3, weight_decay: 0.05, warmup: 0.02}
augment: {cutmix: 0.4}
distill:
  teacher: dinov2-b
  photo_aspect: 1.333 # Places stores its photographs squashed to squares.
