"""What the launch files decide. It runs on the system's Python: no OpenCV, no torch."""
