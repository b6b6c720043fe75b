# An hour of `continue-cpu` with more of what a robot sees: legs, darkness and wide lenses.
extends: continue-cpu
frozen: [encoder.stages.0]  # a third of a step's time
optimizer: {learning_rate: 4.0e-4}
augment:
  zoom: [0.75, 1.4]
  focal: [0.7, 1.1]
  wide: 0.25
  low_camera: 0.35
  legs: 0.7
  no_color: 0.12
  cutmix: 0.2
distill: {teacher_size: [224, 308]}
