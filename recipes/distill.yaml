# Labels, and the teacher's outputs on unlabelled rooms (--photos). For a GPU.
extends: supervised
batch_size: 128
minutes: 20
compile: true
optimizer: {learning_rate: 3.0e-3, weight_decay: 0.05, warmup: 0.02}
augment: {cutmix: 0.4}
distill: {teacher: dinov2-b}
