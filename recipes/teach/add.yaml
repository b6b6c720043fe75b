# `urnet teach`: a head for new classes on a frozen network. The model gives the architecture.
extends: supervised
steps: 500
ema: 0.99
save_minutes: 1
optimizer: {learning_rate: 4.0e-3, weight_decay: 0.1}
loss: {class_balance: 0.15}
augment: {zoom: [0.8, 1.5], low_camera: 0.0, color: 0.7, holes: 0.3, cutmix: 0.3}
