"""The `urnet` commands: a module for each, and one for the papers' four."""
