"""URNet: its encoder, its decoder and their ablations."""
