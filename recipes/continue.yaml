# Goes on from the shipped urnet-t with `distill`, on a GPU. Give it the minutes you have.
extends: distill
init: urnet-t
minutes: 60
optimizer: {learning_rate: 2.0e-3}
