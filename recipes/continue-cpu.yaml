# `continue` for an hour or a few on a CPU: small batches, so a lower learning rate, and more labels.
extends: continue
keep_init: 0.3
batch_size: 16
optimizer: {learning_rate: 2.5e-4}
augment: {low_camera: 0.625}
distill: {unlabelled_share: 0.625}
