"""Metrics, reports and the benchmark."""
