# Goes on from the shipped urnet-t with the distillation that made it. Give it the minutes you have.
extends: distill
init: urnet-t
minutes: 60
optimizer: {learning_rate: 1.5e-3}
