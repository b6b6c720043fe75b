# `urnet adapt`: a short distillation on the user's own frames. The model gives the architecture.
extends: supervised
minutes: 10
save_minutes: 2
optimizer: {learning_rate: 5.0e-4, weight_decay: 0.0, warmup: 0.05}
loss: {class_balance: 0.0}
augment: {cutmix: 0.4, low_camera: 0.0}
distill: {teacher: dinov2-b, feature_weight: 0.0}
