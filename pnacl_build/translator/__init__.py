"""From a stable program to a WASI module. Start at `translate`."""
