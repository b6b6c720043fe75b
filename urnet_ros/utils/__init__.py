"""General helpers, with nothing about cameras or models."""
