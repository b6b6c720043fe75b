"""One module for each `urnet` command, each with a click command named `command`."""
