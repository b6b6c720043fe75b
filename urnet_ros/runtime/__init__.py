"""Weights files, pre- and post-processing, back ends and the Segmenter."""
