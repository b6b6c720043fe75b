# Adds the refiner, which sharpens boundaries, to a trained URNet, and trains only that.
extends: supervised
init: urnet-t
options: {decoder: refined}
frozen: [encoder, decoder.spatial, decoder.lateral, decoder.classifier]
batch_size: 4
epochs: 3
ema: 0.99
optimizer: {learning_rate: 6.0e-3}
loss: {stride: 2, class_balance: 0.15}
augment: {zoom: [0.85, 1.3], low_camera: 0.0, no_color: 0.03}
