"""Tools that talk to a running node: the demo, replay and the benchmark."""
