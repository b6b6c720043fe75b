"""Data augmentation, on the training device."""
