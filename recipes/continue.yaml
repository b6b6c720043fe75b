# Continues training the shipped urnet-t with `distill`, on a GPU. Set `minutes` to your budget.
extends: distill
init: urnet-t
minutes: 60
optimizer: {learning_rate: 2.0e-3}
