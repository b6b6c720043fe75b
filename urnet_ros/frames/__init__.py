"""Images, depth, pairing and outputs: NumPy and OpenCV only."""
