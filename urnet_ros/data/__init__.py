"""Data sets, image folders and bags."""
