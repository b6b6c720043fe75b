# `urnet teach --from-scratch`: URNet-T on the labeller's labels alone.
extends: supervised
options: {decoder: refined}
minutes: 90
ema: 0.995
save_minutes: 3
loss: {class_balance: 0.15}
augment: {zoom: [0.85, 1.4], low_camera: 0.0, color: 0.7, holes: 0.3, cutmix: 0.3}
