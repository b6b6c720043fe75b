"""DFormerv2's encoder."""
