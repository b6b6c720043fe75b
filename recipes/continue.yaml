# Continues training the shipped urnet-t with `distill`, on a GPU. Set `minutes` to your budget.
extends: distill
init: urnet-t
minutes: 60
optimizer: {learning_rate: 2.0e-3}
augment: {focal: [0.75, 1.1], legs: 0.5, no_color: 0.1}
