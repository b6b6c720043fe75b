# Your own classes, starting from the shipped urnet-t.
extends: supervised
init: urnet-t
epochs: 40
optimizer: {learning_rate: 5.0e-4, weight_decay: 0.01}
