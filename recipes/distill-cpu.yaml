# Distillation for an hour or a few on a CPU: small crops, the small teacher, milder augmentation.
extends: distill
input_size: [240, 320]
batch_size: 16
minutes: 60
augment: {crop: 0.8, zoom: [0.8, 1.25], rotate: 10, color: 0.6, cutmix: 0.0}
distill: {teacher: dinov2-s, unlabelled_share: 0.25}
