# `continue-cpu` with more of what a robot sees: legs, darkness and wide lenses.
extends: continue-cpu
frozen: [encoder.stages.0]  # a third of a step's time
augment: {zoom: [0.75, 1.4], low_camera: 0.35, legs: 0.7, no_color: 0.12, focal: [0.7, 1.1], wide: 0.25}
distill: {teacher_size: [224, 308], unlabelled_share: 0.625}
