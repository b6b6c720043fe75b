"""One module for each `urnet` command, each with a function named `command`."""
