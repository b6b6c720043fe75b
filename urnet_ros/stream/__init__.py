"""`CameraStream`, the `Scene` that it gives, and the table of outputs."""
