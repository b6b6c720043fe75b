"""The `urnet` command: argument parsing and printing."""
